"""Problems with derived columns and linked priors, with answers by quasi-Monte Carlo quadrature.

Each maps the three axes of a unit cube to its columns, the first three sampled, and to logL.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special, stats

import nsinfo
from tests.exact import threads
from tests.parameters.shapes import gauss

BINS = 300


@dataclass(frozen=True)
class Transform:
    function: Callable
    size: int = 2**18

    def at(self, cube):
        columns, logL = self.function(*np.clip(cube, 1e-12, 1 - 1e-12).T)
        return list(columns), np.column_stack(list(columns.values())), logL

    @cached_property
    def nodes(self):
        """Points of the cube, half in a box about the peak, best first, and their prior mass."""
        wide, close = (stats.qmc.Sobol(3, seed=seed).random(self.size) for seed in (1, 2))
        logL = self.at(wide)[2]
        near = wide[logL > logL.max() - 9]
        low, span = near.min(axis=0), np.ptp(near, axis=0)
        cube = np.vstack([wide, low + span * close])
        mass = 1 / (1 + ((cube >= low) & (cube <= low + span)).all(axis=1) / span.prod())
        logL = self.at(cube)[2]
        # What is forbidden is no part of the prior.
        order = np.argsort(-logL)[: np.isfinite(logL).sum()]
        return cube[order], logL[order], mass[order] / mass[order].sum()

    @cached_property
    def truth(self):
        """D_KL and d of each column, and under None of the whole."""
        cube, logL, prior = self.nodes
        posterior = prior * np.exp(logL - logL[0])
        posterior /= posterior.sum()

        def figures(p, q):
            log_ratio = np.log(p[p > 0] / q[p > 0])
            mean = p[p > 0] @ log_ratio
            return float(mean), float(2 * p[p > 0] @ (log_ratio - mean) ** 2)

        found, (names, columns, _) = {None: figures(posterior, prior)}, self.at(cube)
        for name, order in zip(names, np.argsort(columns.T), strict=True):
            p, q = posterior[order], prior[order]
            below = np.cumsum(0.9 * p + 0.1 * q).clip(0, 1)
            bins = (np.arccos(1 - 2 * below) / np.pi * BINS).astype(int)
            found[name] = figures(np.bincount(bins, p), np.bincount(bins, q))
        return found

    def run(self, seed=0, nlive=500, with_cube=False):
        """Return a perfect run."""
        rng, (cube, logL, mass) = np.random.default_rng(seed), self.nodes
        inside, evidence = np.cumsum(mass), np.cumsum(mass * np.exp(logL - logL[0]))
        depth = -np.log(inside[np.searchsorted(evidence, 0.02 * evidence[-1])])
        log_volumes = threads(nlive, depth, rng)[0]
        rows = np.searchsorted(inside, np.exp(log_volumes) * inside[-1])
        # A node drawn twice is moved a little, so that it is not taken for a repeated row.
        cube = np.clip(cube[rows] + rng.normal(0, 1e-6, (rows.size, 3)), 1e-9, 1 - 1e-9)
        names, samples, _ = self.at(cube)
        counts = np.minimum(nlive, np.arange(rows.size, 0, -1))
        run = nsinfo.from_arrays(
            samples, logL[rows] - 1e-6 * log_volumes, nlive=counts, names=names
        )
        return replace(
            run, parameters=replace(run.parameters, cube_values=cube if with_cube else None)
        )


def lensing(a, b, c):
    Om, s8, h = 0.1 + 0.8 * a, 0.4 + b, 0.55 + 0.36 * c
    S8 = s8 * np.sqrt(Om / 0.3)
    columns = {"Om": Om, "s8": s8, "h": h, "S8": S8, "Omh2": Om * h**2, "OL": 1 - Om}
    return columns, gauss(0.78, 0.02)(S8) + gauss(0.3, 0.06)(Om)


def arithmetic(a, b, c):
    x, y = 10 * a - 5, 10 * b - 5
    derived = {"sum": x + y, "product": x * y, "ratio": x / y, "radius": np.hypot(x, y)}
    columns = {"x": x, "y": y, "z": c} | derived | {"sine": np.sin(2 * x)}
    return columns, gauss(1, 0.3)(x) + gauss(-2, 0.4)(y)


def binary(a, b, c):
    m1, m2, distance = 10 + 70 * np.maximum(a, b), 10 + 70 * np.minimum(a, b), 2000 * np.cbrt(c)
    chirp, q = (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2, m2 / m1
    columns = {"m1": m1, "m2": m2, "distance": distance, "chirp": chirp, "q": q, "mass": m1 + m2}
    return columns, gauss(28, 1)(chirp) + gauss(0.8, 0.15)(q) + gauss(900, 200)(distance)


def correlated(a, b, c):
    x, y, z = special.ndtri([a, b, c])
    y = 0.8 * x + 0.6 * y
    return {"x": x, "y": y, "z": z + x / 2}, gauss(0.5, 0.2)(x) + gauss(1, 0.3)(y)


def fractions(a, b, c):
    x = 1 - np.cbrt(1 - a)
    y = (1 - x) * (1 - np.sqrt(1 - b))
    z = (1 - x - y) * c
    return {"x": x, "y": y, "z": z, "rest": 1 - x - y - z}, gauss(0.3, 0.04)(x) + gauss(0.2, 0.04)(
        y
    )


def funnel(a, b, c):
    scale = 10 ** (2 * a - 1)
    x = scale * special.ndtri(b)
    return {"scale": scale, "x": x, "z": c}, gauss(1, 0.2)(x)


def curved_cut(a, b, c):
    omega, h = 0.05 + 0.25 * a, 0.4 + 0.6 * b
    Om = omega / h**2
    logL = np.where(Om < 0.6, gauss(0.3, 0.03)(Om) + gauss(0.7, 0.05)(h), -np.inf)
    return {"omega": omega, "h": h, "z": c, "Om": Om}, logL


def prior_tail(a, b, c):
    x = special.ndtri(a)
    return {"x": x, "y": b, "z": c}, gauss(2.5, 0.25)(x)


TRANSFORMS = {
    "S8 and Ωm h² from a box": Transform(lensing),
    "sum, product, ratio, radius, sine": Transform(arithmetic),
    "ordered masses, chirp mass": Transform(binary),
    "correlated normal prior": Transform(correlated),
    "fractions of a whole": Transform(fractions),
    "prior of unknown width": Transform(funnel),
    "cut on a derived parameter": Transform(curved_cut),
    "peak 2.5σ into a normal prior": Transform(prior_tail),
}
