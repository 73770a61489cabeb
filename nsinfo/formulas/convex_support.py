"""A pair of parameters whose prior is flat over a convex region, such as a box with a cut.

The outline of n samples fixes such a prior to about 1/n, where a fit to its marginals would
reach only 1/√n.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from nsinfo.base.types import Array
from nsinfo.formulas.prior_shapes import outer_bounds

_NODES = 1024


class Outline(NamedTuple):
    """A convex region, as its lower and upper edge at each `x`, and its area left of there."""

    x: Array
    bottom: Array
    top: Array
    left: Array

    def cdf(self, x: Array) -> Array:
        """Return the share of the area that lies left of `x`."""
        return np.asarray(np.interp(x, self.x, self.left) / self.left[-1])

    def height(self, x: Array, y: Array) -> Array:
        """Return how far up the region each point lies, from 0 to 1."""
        bottom, top = np.interp(x, self.x, self.bottom), np.interp(x, self.x, self.top)
        return np.asarray(np.clip((y - bottom) / np.maximum(top - bottom, 1e-300), 0, 1))


def outline(x: Array, y: Array, weights: Array) -> Outline | None:
    """Return the region that the points were drawn from; None if they lie on a line.

    Their hull is too small by about the prior mass of its corners (Efron 1965), so it is widened.
    """
    points = np.column_stack([x, y])
    centre, scale = weights @ points, np.ptp(points, axis=0)
    try:
        hull = ConvexHull((points - centre) / scale)
    except QhullError:
        return None
    missing = min(float(weights[hull.vertices].sum()), 0.5)
    a, b, c = hull.equations.T
    nodes = np.linspace(*outer_bounds(np.sort(x)), _NODES + 1)
    sloping = np.abs(b) > 1e-9
    lines = -(np.outer((nodes - centre[0]) / scale[0], a) + c / np.sqrt(1 - missing))[:, sloping]
    lines = lines / b[sloping] * scale[1] + centre[1]
    floor, ceiling = outer_bounds(np.sort(y))
    bottom = np.maximum(lines[:, b[sloping] < 0].max(axis=1), floor)
    top = np.maximum(np.minimum(lines[:, b[sloping] > 0].min(axis=1), ceiling), bottom)
    chord = top - bottom
    left = np.append(0, np.cumsum((chord[1:] + chord[:-1]) / 2 * np.diff(nodes)))
    return Outline(nodes, bottom, top, left)


def empty_corners(ranks: Array) -> Array:
    """Return, for each pair of the P × rows `ranks`, the largest corner triangle with no row."""
    ranks = ranks.astype(np.float32)
    reach = np.zeros((len(ranks), len(ranks)))
    for i, first in enumerate(ranks[:-1]):
        total, gap = ranks[i + 1 :] + first, ranks[i + 1 :] - first
        corners = (
            total.min(axis=1),
            2 - total.max(axis=1),
            1 + gap.min(axis=1),
            1 - gap.max(axis=1),
        )
        reach[i, i + 1 :] = np.max(corners, axis=0)
    return np.asarray((reach + reach.T) ** 2 / 2)
