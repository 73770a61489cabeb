"""Prior volumes of a nested run, from its live counts."""

import numpy as np

from nsinfo.base.types import Array


def log_volumes(nlive: Array) -> Array:
    """Return ln X at each contour. Each step is −1/n, which leaves ln Z unbiased."""
    return -np.cumsum(1 / nlive)


def per_cell(per_step: Array) -> Array:
    """Share a quantity of the N steps among the first N − 1 cells.

    A row's cell reaches half a step to either side of its contour. The first starts at the whole
    prior and the last, left out here, runs to zero volume, so the widths add up to exactly 1.
    """
    cells = per_step[:-1] + per_step[1:]
    cells *= 0.5
    cells[:1] += per_step[0] / 2
    return cells


def log_widths(nlive: Array) -> Array:
    """Return the log prior mass of each row.

    >>> round(float(np.exp(log_widths(np.array([3.0, 3, 2, 1]))).sum()), 12)
    1.0
    """
    steps = per_cell(1 / nlive)
    widths = np.zeros(nlive.size)
    np.cumsum(-steps, out=widths[1:])
    widths[:-1] += np.log(-np.expm1(-steps))
    return widths


def remaining_evidence(contours: Array, nlive: Array, last_weight: float) -> float:
    """Estimate the evidence above the last contour that the run misses, over what it found.

    The last row stands for all remaining volume at its own likelihood. In truth ln L keeps rising,
    with a slope against −ln X that decays exponentially for a Gaussian peak. Slope and decay are
    measured over the last two stretches of half an e-fold, or of ten rows if that is more.
    """
    n_rows = int(np.isfinite(contours[-int(nlive[-1]) - 21 :]).sum())
    stretch = min(max(int(nlive[-1] / 2), 10), (n_rows - 1) // 2)
    if stretch < 1:
        return np.inf
    rises = np.diff(contours[-1 - 2 * stretch :: stretch])
    depths = (1 / nlive[-2 * stretch :]).reshape(2, stretch).sum(axis=1)
    earlier, later = rises / depths
    if not later > 0:
        return 0.0
    # Held to the decay of a two-dimensional peak, so that noise cannot explain the rest away.
    decay = np.clip(np.log(max(earlier, later) / later) / depths.mean(), 1e-3, 1)
    slope = later * decay * depths[1] / np.expm1(decay * depths[1])
    # Ten e-folds, and no growth, are enough to condemn any run with real weight at its end.
    depth = (np.arange(400) + 0.5) * 0.025
    gain = np.minimum(-slope * np.expm1(-decay * depth) / decay - depth, 0)
    return float(last_weight * (np.exp(gain) - np.exp(-depth)).sum() * 0.025)
