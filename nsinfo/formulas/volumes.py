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

    The last row stands for all remaining volume at its own likelihood. If L keeps rising as
    X^−α, with α measured over the last e-fold or ten rows, that volume holds α/(1 − α) times more.
    """
    steps = np.cumsum(1 / nlive[: -2 * int(nlive[-1]) - 12 : -1])
    back = min(max(int(np.searchsorted(steps, 1.0)), 10), int(np.isfinite(contours).sum()) - 1)
    if back < 1:
        return np.inf
    slope = (contours[-1] - contours[-1 - back]) / steps[back - 1]
    # From α = 1 on the extrapolation diverges; ten times is enough to condemn any real weight.
    slope = min(slope, 10 / 11)
    return float(last_weight * slope / (1 - slope))
