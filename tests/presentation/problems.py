"""Exact runs for the figures to draw."""

import numpy as np

from tests.exact import gaussian_in_box

HOSTILE = ("<script>document.title='ran'</script>", "a_b%", "=1+1", r"$x & {y} \ ΛCDM|#")
SIGMAS = np.array([0.01, 0.5, 1.0, 1.0])


def box_run(n_parameters, half_width=10, nlive=200, seed=0):
    """Return a run with `SIGMAS` in a box: x2 and x3 are correlated, and the rest unconstrained."""
    k = min(n_parameters, 4)
    correlation = np.eye(4)
    correlation[2, 3] = correlation[3, 2] = 0.9
    covariance = (correlation * np.outer(SIGMAS, SIGMAS))[:k, :k]
    bounds = [(-half_width, half_width)] * n_parameters
    return gaussian_in_box(np.zeros(k), covariance, bounds, nlive, seed).run(
        names=[f"x{i}" for i in range(n_parameters)],
        labels=[rf"A^{{\rm dust}}_{{{i}}}" for i in range(n_parameters)],
        name="box",
    )


def datasets(n_parameters=2, shift=4.0, **options):
    """Return runs of two unit Gaussians that lie `shift` apart in x0, and of their product."""
    options.setdefault("names", [f"x{i}" for i in range(n_parameters)])
    bounds, unit = [(-10, 10)] * n_parameters, np.eye(n_parameters)
    problems = {"A": (0, 1, 0), "B": (shift, 1, 0), "AB": (shift / 2, 0.5, -(shift**2) / 4)}
    return [
        gaussian_in_box(mean * unit[0], variance * unit, bounds, 200, seed, peak).run(
            name=name, **options
        )
        for seed, (name, (mean, variance, peak)) in enumerate(problems.items())
    ]
