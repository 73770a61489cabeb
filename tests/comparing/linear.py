"""Simulated linear-Gaussian datasets, with perfect runs and exact answers."""

import numpy as np

from tests.exact import gaussian_in_box


def runs_of(means, covariances, half_width=30.0, nlive=300, seed=0, nuisance=0):
    """Return runs on each dataset and, last, on all, with the exact χ² between them.

    Each separate run also has `nuisance` unconstrained parameters of its own.
    """
    precisions = [np.linalg.inv(np.atleast_2d(one)) for one in covariances]
    means = [np.atleast_1d(mean).astype(float) for mean in means]
    joint = np.linalg.inv(sum(precisions))
    best = joint @ sum(f @ mean for f, mean in zip(precisions, means, strict=True))
    chi2 = sum((mean - best) @ f @ (mean - best) for f, mean in zip(precisions, means, strict=True))
    shared = [f"x{i}" for i in range(best.size)]
    own = [[f"n{j}_{i}" for i in range(nuisance)] for j in range(len(means))]
    everyones = [name for names in own for name in names]
    cases = [*zip(means, covariances, own, [0.0] * len(means), strict=True)]
    runs = []
    for j, (mean, covariance, extra, peak) in enumerate(
        [*cases, (best, joint, everyones, -chi2 / 2)]
    ):
        bounds = [(-half_width, half_width)] * (best.size + len(extra))
        arrays = gaussian_in_box(mean, covariance, bounds, nlive, [seed, j], peak)
        runs.append(arrays.run(names=shared + extra))
    return runs, float(chi2)


def consistent_pair(ndim, seed, **options):
    """Return runs on two datasets drawn from one truth, and their exact χ²."""
    rng = np.random.default_rng([seed, ndim])
    truth = rng.uniform(-5, 5, ndim)
    covariances = []
    for _ in range(2):
        axes = np.linalg.qr(rng.standard_normal((ndim, ndim)))[0]
        covariances.append((axes * rng.uniform(0.3, 2, ndim)) @ axes.T)
    means = [rng.multivariate_normal(truth, covariance) for covariance in covariances]
    return runs_of(means, covariances, seed=seed, **options)
