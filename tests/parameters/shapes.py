"""Posteriors of every awkward shape, with perfect nested runs and answers by quadrature.

Each problem has the parameter ``x`` under test, a second parameter ``y``, and a third that the
likelihood ignores. ``x`` is a monotone function of the first axis of a unit square.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

import nsinfo
from tests.exact import threads


def gauss(mean, sigma):
    return lambda x: -0.5 * ((x - mean) / sigma) ** 2


def mixture(*peaks):
    return lambda x: special.logsumexp(
        [np.log(mass / sigma) + gauss(mean, sigma)(x) for mass, mean, sigma in peaks], axis=0
    )


def flat(x):
    return np.zeros_like(x)


@dataclass(frozen=True)
class Shape:
    """`y` maps (x, v) to the second parameter; `features` are where x needs a fine grid."""

    prior: object
    logL: Callable
    features: tuple = ()
    y: Callable = lambda x, v: v
    logL_y: Callable = lambda x, y: gauss(0.4, 0.06)(y)
    periodic: bool = False

    def edges(self, fineness):
        steps = np.geomspace(1e-10, 1, 450 * fineness)
        near = [self.prior.cdf(at) + sign * steps for at in self.features for sign in (-1, 1)]
        return np.unique(
            np.clip(np.concatenate([np.linspace(0, 1, 600 * fineness + 1), *near]), 0, 1)
        )

    def on_grid(self, u_edges, n_rows):
        u, v = (u_edges[1:] + u_edges[:-1]) / 2, (np.arange(n_rows) + 0.5) / n_rows
        x = self.prior.ppf(np.clip(u, 1e-15, 1 - 1e-15))[:, None]
        return self.logL(x) + self.logL_y(x, self.y(x, v)) + np.zeros((u.size, v.size))

    @cached_property
    def log_ratio(self):
        """Edges on the first axis of the cube, and ln(posterior / prior) of x between them."""
        edges = self.edges(3)
        log_ratio = special.logsumexp(self.on_grid(edges, 200), axis=1)
        return edges, log_ratio - special.logsumexp(log_ratio, b=np.diff(edges))

    @cached_property
    def truth(self):
        """D_KL and d of x."""
        edges, log_ratio = self.log_ratio
        mass = np.diff(edges) * np.exp(log_ratio)
        mean = mass @ log_ratio
        return float(mean), float(2 * mass @ (log_ratio - mean) ** 2)

    @cached_property
    def cells(self):
        edges, n_rows = self.edges(1), 150
        logL = self.on_grid(edges, n_rows).ravel()
        order = np.argsort(-logL)
        return (
            edges,
            n_rows,
            order,
            logL[order],
            np.cumsum(np.diff(edges)[order // n_rows]) / n_rows,
        )

    def sample(self, seed=0, nlive=500):
        """Return the samples, logL, live counts and unit-cube coordinates of a perfect run."""
        rng = np.random.default_rng(seed)
        edges, n_rows, order, logL, inside = self.cells
        evidence = np.cumsum(np.diff(inside, prepend=0) * np.exp(logL - logL[0]))
        depth = -np.log(inside[np.searchsorted(evidence, 0.01 * evidence[-1])])
        volumes = np.exp(threads(nlive, depth, rng)[0])
        i, j = np.divmod(order[np.searchsorted(inside, volumes * inside[-1])], n_rows)
        cube = rng.random((volumes.size, 3))
        cube[:, 0] = np.clip(edges[i] + cube[:, 0] * np.diff(edges)[i], 1e-15, 1 - 1e-15)
        cube[:, 1] = (j + cube[:, 1]) / n_rows
        x = self.prior.ppf(cube[:, 0])
        samples = np.column_stack([x, self.y(x, cube[:, 1]), cube[:, 2]])
        # Cells tie in likelihood; a slight slope in volume keeps them from being read as plateaus.
        contours = np.interp(volumes, inside, logL) - 1e-5 * np.log(volumes)
        return samples, contours, np.minimum(nlive, np.arange(volumes.size, 0, -1)), cube

    def run(self, seed=0, nlive=500):
        samples, logL, counts, _ = self.sample(seed, nlive)
        return nsinfo.from_arrays(samples, logL, nlive=counts, names=["x", "y", "free"])


class Tabulated:
    """The distribution with this density, up to a factor, between two bounds."""

    def __init__(self, density, low, high):
        self.x = np.linspace(low, high, 20_001)
        self.u = np.append(0, np.cumsum(density((self.x[1:] + self.x[:-1]) / 2)))
        self.u /= self.u[-1]

    def cdf(self, x):
        return np.interp(x, self.x, self.u)

    def ppf(self, u):
        return np.interp(u, self.u, self.x)

    def support(self):
        return self.x[0], self.x[-1]


UNIT, BOX = stats.uniform(0, 1), stats.uniform(-10, 20)
DECADES, ANGLE = stats.loguniform(1e-4, 1e2), stats.uniform(0, 2 * np.pi)
# The marginals of w0 in [-3, 1] and wa in [-3, 2] under w0 + wa < 0.
W0 = Tabulated(lambda w0: np.minimum(2, -w0) + 3, -3, 1)
WA = Tabulated(lambda wa: np.minimum(1, -wa) + 3, -3, 2)
TWO_HUMPS = Tabulated(lambda x: np.exp(mixture((0.6, -2, 0.7), (0.4, 2, 0.5))(x)), -5, 5)


def wa_given(w0, v):
    return -3 + v * (np.minimum(2, -w0) + 3)


def w0_given(wa, v):
    return -3 + v * (np.minimum(1, -wa) + 3)


SHAPES = {
    "Gaussian peak": Shape(BOX, gauss(1, 0.5), (1,)),
    "peak 1e-6 of the prior": Shape(UNIT, gauss(0.3, 1e-6), (0.3,)),
    "broad peak": Shape(BOX, gauss(2, 5)),
    "pile-up at an edge": Shape(UNIT, lambda x: -x / 0.003, (0,)),
    "peak cut by an edge": Shape(UNIT, gauss(0.98, 0.03), (1,)),
    "top hat": Shape(BOX, lambda x: -(np.abs((x - 2) / 0.7) ** 12), (1.3, 2.7)),
    "two narrow peaks": Shape(BOX, mixture((0.7, -4, 0.01), (0.3, 5, 0.002)), (-4, 5)),
    "five peaks": Shape(BOX, mixture(*[(1, c, 0.1) for c in (-8, -4, 0, 3, 7)]), (-8, -4, 0, 3, 7)),
    "spike on a plateau": Shape(UNIT, mixture((0.3, 0.6, 1e-3), (0.7, 0.5, 0.4)), (0.6,)),
    "heavy tails": Shape(stats.uniform(-100, 200), lambda x: -np.log1p((x / 0.05) ** 2), (0,)),
    "periodic angle": Shape(ANGLE, lambda x: 20 * np.cos(x - 0.1), (0, 2 * np.pi), periodic=True),
    "log-uniform prior, peak": Shape(DECADES, gauss(0.02, 0.002), (0.02,)),
    "log-uniform prior, limit": Shape(DECADES, gauss(0, 0.01)),
    "normal prior": Shape(stats.norm(3, 2), gauss(4, 0.2), (4,)),
    "normal prior, weak data": Shape(stats.norm(0, 1), gauss(1, 1.5)),
    "sine prior": Shape(Tabulated(np.sin, 0, np.pi), gauss(0.6, 0.05), (0.6,)),
    "truncated normal prior": Shape(stats.truncnorm(-1, 2.5), gauss(0.8, 0.15), (0.8,)),
    "beta prior": Shape(stats.beta(2, 5), gauss(0.4, 0.04), (0.4,)),
    "power-law prior": Shape(stats.powerlaw(3, scale=5000), gauss(3500, 150), (3500,)),
    "w0 under w0 + wa < 0": Shape(
        W0, gauss(-0.5, 0.25), y=wa_given, logL_y=lambda w0, wa: gauss(-3.5 * (w0 + 1), 0.3)(wa)
    ),
    "wa under w0 + wa < 0": Shape(
        WA, gauss(-1, 0.6), y=w0_given, logL_y=lambda wa, w0: gauss(-1 - wa / 3.5, 0.1)(w0)
    ),
    "ordered pair": Shape(
        stats.powerlaw(2),
        gauss(0.45, 0.02),
        (0.45,),
        y=lambda x, v: x * v,
        logL_y=lambda x, y: gauss(0.3, 0.03)(y),
    ),
    "square of a uniform": Shape(stats.powerlaw(0.5), gauss(0.1, 0.01), (0.1,)),
    "prior of no family": Shape(TWO_HUMPS, gauss(-1.8, 0.15), (-1.8,)),
    "integer": Shape(stats.randint(1, 9), gauss(3.2, 0.6)),
    "integer, 200 values": Shape(stats.randint(0, 200), gauss(70, 1.5)),
    "unconstrained": Shape(BOX, flat),
    "unconstrained, log-uniform": Shape(DECADES, flat),
    "unconstrained, no family": Shape(TWO_HUMPS, flat),
}
