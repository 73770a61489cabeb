"""Live counts from what samplers record: birth contours, or a single number."""

import numpy as np

from nsinfo.base.types import Array, BoolArray, IntArray

# Exceeded once in ten thousand times by χ² with 12 degrees of freedom.
_MAX_DEVIANCE = 39


def counts_from_births(contours: Array, births: Array) -> Array:
    """Return the live count at each sorted contour. A birth of NaN is a draw from the prior.

    In a tie every death comes before any birth, so the count falls by one per row, as it must on
    a plateau (Fowlie, Handley & Su, arXiv:2010.13884).
    """
    later = np.sort(births[~np.isnan(births)])
    born = births.size - later.size + np.searchsorted(later, contours, side="left")
    return (born - np.arange(contours.size)).astype(float)


def counts_with_final_live(n_rows: int, nlive: int) -> Array:
    """Return the counts of a static run whose last rows are its final live points."""
    return np.minimum(np.arange(n_rows, 0, -1), nlive).astype(float)


def tie_starts(contours: Array) -> IntArray:
    """Return, for each sorted row, the first row with the same contour."""
    first = np.arange(contours.size)
    first[1:][contours[1:] == contours[:-1]] = 0
    return np.maximum.accumulate(first)


def fall_through_plateaus(contours: Array, nlive: Array) -> Array:
    """Return counts that fall by one per row within each tie.

    A tie longer than the live count was never alive at once. It comes from rounding, and stays.
    """
    first = tie_starts(contours)
    is_plateau = np.bincount(first)[first] <= nlive[first]
    falling = nlive[first] - (np.arange(contours.size) - first)
    return np.where(is_plateau, np.minimum(falling, nlive), nlive)


def births_on_contours(contours: Array, births: Array) -> BoolArray:
    """Say which `births` are among the sorted `contours`, to 1% of the local spacing."""
    above = np.clip(np.searchsorted(contours, births), 1, contours.size - 1)
    low, high = contours[above - 1], contours[above]
    distance = np.minimum(np.abs(births - low), np.abs(high - births))
    return np.asarray(distance <= 0.01 * (high - low))


def lacks_final_live(contours: Array, nlive: int) -> bool:
    """Say whether the spacing of a static run's last contours shows them to be dead points.

    A gap in ln L is exponential, with a mean that is a power of X and inversely proportional to
    the live count. The reading without final live points must win by a wide margin.
    """
    gaps = np.diff(contours[np.isfinite(contours)][-3 * nlive - 1 :])
    if gaps.size < max(1.5 * nlive, 30) or (gaps == 0).mean() > 0.05:
        return False

    # The volumes of the very last live points are too uncertain to fit.
    usable = (gaps > 0) & (np.arange(gaps.size) < gaps.size - max(nlive // 10, 5))

    def log_likelihood(counts: Array) -> float:
        depth = np.cumsum(1 / counts)[usable]
        log_rate = np.log((gaps * counts)[usable])
        residual = log_rate - np.polyval(np.polyfit(depth, log_rate, 1), depth)
        return float(residual.sum() - residual.size * np.log(np.exp(residual).mean()))

    without = log_likelihood(np.full(gaps.size, float(nlive)))
    return without > log_likelihood(counts_with_final_live(gaps.size, nlive)) + 6


def censored_count(nlive: Array) -> float | None:
    """Return the true live count if counts from births show that the live points are missing.

    Births then go missing gradually, so k rows from the end the count reads n(1 − exp(−k/n)). A
    complete run has no births at all among its last n rows.
    """
    from_end = nlive[::-1]
    rows = np.arange(1, nlive.size + 1)
    # The fit is best where two in five births have gone missing.
    k = max(int(np.flatnonzero(np.append(True, from_end > 0.6 * rows))[-1]), 1)
    if k < 8 or k // 2 - from_end[k // 2 - 1] < 2:
        return None
    ratios = np.geomspace(0.01, 10, 400)
    n = k / np.interp(-from_end[k - 1] / k, np.expm1(-ratios) / ratios, ratios)
    if np.argmax(from_end < rows) > 5.5 * np.sqrt(n):
        return None
    # A merged or dynamic run also thins out, but in steps. Its deviance from the curve is large.
    reborn = (np.diff(from_end, prepend=0) < 1)[: int(3 * n)]
    trials = n * np.geomspace(0.6, 1.6, 21)
    chance = -np.expm1(-(rows[: reborn.size] - 0.5) / trials[:, None])
    starts = np.array(sorted({0, *np.geomspace(np.sqrt(n), 3 * n, 13)[:-1].astype(int).tolist()}))
    starts = starts[starts < reborn.size]
    seen = np.add.reduceat(np.array([reborn, ~reborn], dtype=float), starts, axis=1)[:, None]
    expected = np.add.reduceat(np.array([chance, 1 - chance]), starts, axis=2)
    deviance = 2 * (seen * np.log(np.maximum(seen, 1) / expected)).sum(axis=(0, 2))
    return float(trials[deviance.argmin()]) if deviance.min() < _MAX_DEVIANCE else None


def births_from_counts(contours: Array, nlive: Array, rng: np.random.Generator) -> Array | None:
    """Return births that reproduce the counts, or None if no births can.

    Counts do not say which live point died, so that is drawn as a perfect sampler would have it.
    """
    newborn = np.diff(nlive, append=0) + 1
    tied = np.append(contours[1:] == contours[:-1], False)
    if (newborn < 0).any() or (nlive % 1).any() or newborn[tied].any() or newborn[-1]:
        return None
    alive = [np.nan] * int(nlive[0])
    births = []
    choices = (rng.random(nlive.size) * nlive).astype(int).tolist()
    for contour, choice, count in zip(contours.tolist(), choices, newborn.tolist(), strict=True):
        alive[choice], alive[-1] = alive[-1], alive[choice]
        births.append(alive.pop())
        alive += [contour] * int(count)
    return np.array(births)
