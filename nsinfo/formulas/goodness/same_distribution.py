"""Whether two sets of independent draws come from one distribution."""

import math

import numpy as np

from nsinfo.base.types import Array


def different_log_p(a: Array, b: Array) -> Array:
    """Return ln p, by column, that sorted draws `a` and `b` share a distribution.

    The Kolmogorov–Smirnov distance notices a different shape. The number of draws of one set
    beyond the other's range notices a bound that moved by a per cent or two.
    """
    n, m = len(a), len(b)
    marks = a[:: max(n // 16, 1)].T
    in_a, in_b = np.empty((2, *marks.shape))
    for i, (x, y) in enumerate(zip(a.T, b.T, strict=True)):
        in_a[i], in_b[i] = x.searchsorted(marks[i], "right"), y.searchsorted(marks[i], "right")
    distance = np.abs(in_a / n - in_b / m).max(axis=1)
    shape = math.log(2) - 2 * distance**2 * n * m / (n + m)
    edge = np.minimum(beyond_log_p(a, b), beyond_log_p(b, a))
    return np.asarray(np.minimum(np.minimum(shape, edge) + math.log(3), 0))


def beyond_log_p(a: Array, b: Array) -> Array:
    """Return ln p, by column, that as many of `b` lie beyond the sorted `a` by chance."""
    beyond = np.maximum((b < a[0]).sum(axis=0), (b > a[-1]).sum(axis=0))
    return np.asarray(beyond * math.log(len(b) / (len(a) + len(b))) + math.log(2))


def misfit_log_p(cdf_values: Array) -> float:
    """Return ln p that independent draws follow a distribution, given its CDF at each."""
    n = cdf_values.size
    ordered = np.sort(cdf_values)
    distance = np.abs(ordered - (np.arange(n) + 0.5) / n).max() + 0.5 / n
    unreached = min(max(ordered[0], 1 - ordered[-1]), 0.999)
    return min(min(-2 * n * float(distance) ** 2, n * math.log1p(-unreached)) + math.log(4), 0.0)
