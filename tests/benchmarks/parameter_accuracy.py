"""The error of one parameter's D_KL on every test shape, beside three common recipes.

python -m tests.benchmarks.parameter_accuracy [RUNS_PER_SHAPE]
"""

import contextlib
import io
import logging
import sys

import getdist
import numpy as np
from scipy import special, stats

import nsinfo
from nsinfo.formulas.copula import representative_rows
from tests.parameters.shapes import SHAPES

# The run itself, and not the estimator, limits these: see the quoted errors.
HARD = ("spike on a plateau", "prior of no family")


def by_kde(run, shape):
    """scipy's KDE of the posterior and of the prior, with its default bandwidth."""
    x, (rows, weights) = run.column("x"), representative_rows(run.weights, 500)
    posterior, prior = (
        stats.gaussian_kde(x, weights=w)(x[rows])
        for w in (run.weights, np.exp(run.log_prior_weights))
    )
    return weights @ np.log(posterior / prior)


def by_histogram(run, shape):
    """Fifty equal bins of the posterior and of the prior."""
    p, q = (
        np.histogram(run.column("x"), 50, weights=w)[0]
        for w in (run.weights, np.exp(run.log_prior_weights))
    )
    return special.rel_entr(p, q).sum()


def by_getdist(run, shape):
    """getdist's density, told the true bounds, against the true prior."""
    discrete = hasattr(shape.prior, "pmf")
    low, high = np.add(shape.prior.support(), [-0.5 * discrete, 0.5 * discrete])
    bounds = [end if np.isfinite(end) else None for end in (low, high)]
    with contextlib.redirect_stdout(io.StringIO()):
        density = getdist.MCSamples(
            samples=run.samples[:, :1].copy(),
            weights=run.weights.copy(),
            names=["x"],
            ranges={"x": [*bounds, True] if shape.periodic else bounds},
            sampler="nested",
        ).get1DDensity("x")
    p = density.P[1:] + density.P[:-1]
    middles = (density.x[1:] + density.x[:-1]) / 2
    q = np.diff(shape.prior.cdf(density.x))
    if discrete:
        q = shape.prior.pmf(np.round(middles)) * np.diff(density.x)
    inside = q > 0
    return special.rel_entr(p[inside] / p[inside].sum(), q[inside]).sum()


def errors_of(shape, seeds):
    """Return, for each run, nsinfo's error, its quoted error, the peers' errors, and those of d."""
    rows, (D_KL, d) = [], shape.truth
    for seed in seeds:
        run = shape.run(seed)
        found = nsinfo.parameter_information(run)["x"]
        peers = [recipe(run, shape) - D_KL for recipe in (by_kde, by_histogram, by_getdist)]
        rows.append(
            [found.D_KL.value - D_KL, found.D_KL.error, *peers, found.d.value - d, found.d.error]
        )
    return np.array(rows)


def line(title, truth, errors):
    rms = np.sqrt(np.mean(errors**2, axis=0))
    covered = np.mean(np.abs(errors[:, 0]) <= 2 * errors[:, 1])
    ours = f"{rms[0]:.3f} | {np.abs(errors[:, 0]).max():.3f} | {np.median(errors[:, 1]):.3f}"
    print(
        f"| {title} | {truth} | {ours} | {covered:.0%} | {rms[2]:.2f} | {rms[3]:.2f} | {rms[4]:.3f} |"
    )


def main(n_runs=20):
    logging.disable(logging.WARNING)
    print("| shape | true D_KL | nsinfo | worst | quoted | within 2σ | KDE | histogram | getdist |")
    print("|:---|" + "---:|" * 8)
    usual, found = [name for name in SHAPES if name not in HARD], {}
    for title, names in (("usual shapes", usual), ("all shapes", HARD)):
        for name in names:
            found[name] = errors_of(SHAPES[name], [(len(found), i) for i in range(n_runs)])
            line(name, f"{SHAPES[name].truth[0]:z.2f}", found[name])
        line(f"**{title}**", "", every := np.vstack(list(found.values())))
    print(
        f"\nd: median error {np.median(np.abs(every[:, 5])):.3f}, "
        f"{np.mean(np.abs(every[:, 5]) <= 2 * every[:, 6]):.0%} within two quoted errors"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
