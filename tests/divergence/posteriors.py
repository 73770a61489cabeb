"""Posteriors with known information, and real Metropolis chains of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

import nsinfo

LOG_2PI_E = np.log(2 * np.pi * np.e)


@dataclass
class Block:
    """A few parameters with their priors, their likelihood, and their exact totals."""

    priors: list
    logL: Callable
    D_KL: float
    logL_P: float
    draw: Callable


def on_grid(priors, logL, window=None, size=700):
    """Return a block of one or two parameters, whose posterior lies within `window`."""
    priors = [nsinfo.Prior.of(prior) for prior in priors]
    window = np.array(window or [prior.support() for prior in priors], dtype=float)
    size = size if len(priors) > 1 else 200_000
    step = np.ptp(window, axis=1) / size
    axes = [low + h * (np.arange(size) + 0.5) for (low, _), h in zip(window, step, strict=True)]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(priors))
    values = logL(points)
    points, values = points[values > -60], values[values > -60]
    log_prior = sum(prior.logpdf(x) for prior, x in zip(priors, points.T, strict=True))
    mass = np.exp(values + log_prior) * step.prod()
    weights = mass / mass.sum()

    def draw(n, rng):
        centres = points[rng.choice(len(points), n, p=weights)]
        moved = centres + step * rng.uniform(-0.5, 0.5, centres.shape)
        return np.where(np.isfinite(logL(moved))[:, None], moved, centres)

    return Block(priors, logL, weights @ values - np.log(mass.sum()), weights @ values, draw)


def gaussian(n, seed=0):
    """A correlated Gaussian with widths over four decades, well inside its box."""
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((n, n + 1))
    scales = 10 ** rng.uniform(-2, 2, n)
    root = np.linalg.cholesky(mixing @ mixing.T)
    root *= (scales / np.linalg.norm(root, axis=1))[:, None]
    inverse = np.linalg.inv(root)
    return Block(
        [nsinfo.Prior.uniform(-10 * s, 30 * s) for s in scales],
        lambda x: -0.5 * np.square(x @ inverse.T).sum(axis=1),
        np.log(40 * scales / np.diag(root)).sum() - n * LOG_2PI_E / 2,
        -n / 2,
        lambda size, rng: rng.standard_normal((size, n)) @ root.T,
    )


def bump(x):
    return -0.5 * np.square(x).sum(axis=1)


def _peaks(x):
    narrow = bump((x - [5, 3]) / 0.4) + np.log(3)
    return np.logaddexp(bump(x + 3), narrow)


def _banana(x):
    return -0.5 * (x[:, 0] ** 2 + ((x[:, 1] - x[:, 0] ** 2) / 0.5) ** 2)


def _cut(x):
    return np.where(x[:, 0] + 1.1 * x[:, 1] < 0, bump(x), -np.inf)


SQUARE = [(-10, 10), (-10, 10)]
SHAPES = {
    "edge": lambda: on_grid([(0, 10)], bump),
    "unconstrained": lambda: on_grid([(0, 1)], lambda x: np.zeros(len(x))),
    "log-uniform": lambda: on_grid([stats.loguniform(1e-3, 10)], bump),
    "normal prior": lambda: on_grid([stats.norm(2, 1)], bump, [(-8, 10)]),
    "heavy tails": lambda: on_grid([(-50, 50)], lambda x: -2 * np.log1p(x[:, 0] ** 2 / 3)),
    "banana": lambda: on_grid([(-5, 5), (-5, 25)], _banana),
    "two peaks": lambda: on_grid(SQUARE, _peaks),
    "ring": lambda: on_grid(SQUARE, lambda x: -0.5 * ((np.hypot(*x.T) - 4) / 0.3) ** 2),
    "slab": lambda: on_grid(SQUARE, lambda x: -0.5 * ((x[:, 0] - 0.7 * x[:, 1]) / 0.2) ** 2),
    "diagonal cut": lambda: on_grid(SQUARE, _cut),
}


class Posterior:
    """Independent blocks, whose information adds."""

    def __init__(self, *blocks):
        self.blocks = blocks
        self.D_KL = sum(block.D_KL for block in blocks)
        self.logZ = sum(block.logL_P for block in blocks) - self.D_KL
        priors = [prior for block in blocks for prior in block.priors]
        self.prior = {f"x{i}": prior for i, prior in enumerate(priors)}

    @classmethod
    def of(cls, shape, ndim, copies=1):
        """Return copies of one shape, filled up with Gaussian parameters."""
        blocks = [] if shape == "gaussian" else [SHAPES[shape]()] * copies
        left = ndim - sum(len(block.priors) for block in blocks)
        return cls(*blocks, *([gaussian(left)] if left else []))

    def logL(self, x):
        cuts = np.cumsum([len(block.priors) for block in self.blocks])[:-1]
        parts = zip(self.blocks, np.split(x, cuts, axis=1), strict=True)
        return sum(block.logL(part) for block, part in parts)

    def draw(self, size, rng):
        return np.hstack([block.draw(size, rng) for block in self.blocks])

    def log_posterior(self, x):
        total = self.logL(x)
        for prior, column in zip(self.prior.values(), x.T, strict=True):
            total = np.where((column > prior.low) & (column < prior.high), total, -np.inf)
            if prior.family == "loguniform":
                low, high = prior.arguments["a"], prior.arguments["b"]
                inside = (column > low) & (column < high)
                total = np.where(inside, total - np.log(np.abs(column)), -np.inf)
            elif prior.family == "norm":
                total -= 0.5 * ((column - prior.arguments["loc"]) / prior.arguments["scale"]) ** 2
        return total

    def walk(self, n_walkers, n_steps, seed=0):
        """Return steps × walkers × parameters of Metropolis chains that start in equilibrium.

        A step is the scaled difference of two fixed posterior draws, so it can change peaks.
        """
        rng = np.random.default_rng(seed)
        pool, x = self.draw(5000, rng), self.draw(n_walkers, rng)
        scales = np.array([1.0, 0.3, *[min(1.7 / np.sqrt(x.shape[1]), 1)] * 4])
        current, path = self.log_posterior(x), np.empty((n_steps, *x.shape))
        for out in path:
            a, b = pool[rng.integers(len(pool), size=(2, n_walkers))]
            trial = x + rng.choice(scales, (n_walkers, 1)) * (a - b)
            proposed = self.log_posterior(trial)
            accept = proposed - current > -rng.exponential(size=n_walkers)
            x[accept], current[accept] = trial[accept], proposed[accept]
            out[:] = x
        return path

    def run(self, path, **options):
        """Return the run of some walkers, with repeats as integer weights."""
        x = path.transpose(1, 0, 2).reshape(-1, path.shape[2])
        first = np.flatnonzero(np.append(True, (x[1:] != x[:-1]).any(axis=1)))
        return nsinfo.from_arrays(
            x[first],
            self.logL(x[first]),
            weights=np.diff(first, append=len(x)),
            chain=first // len(path),
            **{"names": list(self.prior), "prior": self.prior, "burn_in": 0, **options},
        )
