"""The divergence between two independent runs against its true value, in both directions.

Run as ``python -m tests.benchmarks.run_divergence [REPEATS]``.
"""

import sys
import time
import warnings

import numpy as np
from scipy import stats

import nsinfo
from nsinfo import divergence
from tests.divergence.posteriors import SHAPES, Posterior, bump
from tests.exact import gaussian_in_box

SAMPLES = 3000


def nested_gaussians(ndim, shift=0.5):
    """Perfect nested runs of a Gaussian, and of one that is shifted and narrower in two axes."""
    wide = np.zeros(ndim), 0.7 * np.eye(ndim) + 0.3
    scale = np.where(np.arange(ndim) < 2, 0.6, 1)
    narrow = shift * (np.arange(ndim) == 0), wide[1] * np.outer(scale, scale)
    names = [f"x{i}" for i in range(ndim)]

    def runs(seed):
        return [
            gaussian_in_box(*one, [(-12, 12)] * ndim, 300, 2 * seed + i).run(names=names)
            for i, one in enumerate((narrow, wide))
        ]

    return runs, divergence.gaussian(*narrow, *wide).D_KL, divergence.gaussian(*wide, *narrow).D_KL


def with_more_data(shape, ndim):
    """Independent samples of a shape, and of it times a Gaussian likelihood of one parameter."""
    posterior = Posterior.of(shape, ndim)
    many = posterior.draw(1_000_000, np.random.default_rng(99))[:, :1]
    centre, width = np.quantile(many, 0.6), 1.2 * many.std()
    extra = bump((many - centre) / width)
    log_ratio = extra - np.log(np.exp(extra).mean())

    def runs(seed):
        rng = np.random.default_rng(seed)
        x = posterior.draw(10 * SAMPLES, rng)
        more = bump((x[:, :1] - centre) / width)
        kept = np.flatnonzero(rng.random(len(x)) < np.exp(more))[-SAMPLES:]
        logL = posterior.logL(x)
        parts = (x[kept], (logL + more)[kept]), (x[:SAMPLES], logL[:SAMPLES])
        return [nsinfo.from_arrays(*part, chain=False, names=[*posterior.prior]) for part in parts]

    return runs, np.mean(np.exp(log_ratio) * log_ratio), -log_ratio.mean()


def by_kde(p, q):
    rows = [np.random.default_rng(0).choice(len(r), 1500, p=r.weights) for r in (p, q)]
    x, y = p.samples[rows[0]].T, q.samples[rows[1]].T
    return np.mean(stats.gaussian_kde(x).logpdf(x) - stats.gaussian_kde(y).logpdf(x))


def main(repeats=4):
    cases = [(f"nested Gaussians, {n}", nested_gaussians(n)) for n in (2, 5, 10)]
    cases += [("the same 4σ apart, 2", nested_gaussians(2, 4.0))]
    cases += [(f"{shape}, {n}", with_more_data(shape, n)) for shape in SHAPES for n in (2, 6)]
    cases += [(f"{shape}, 20", with_more_data(shape, 20)) for shape in ("edge", "banana")]
    print(
        "| posterior, parameters | direction | true | answered | rms miss | error | KDE | CPU s |"
    )
    print("|:--|:--|--:|--:|--:|--:|--:|--:|")
    pulls = {"inward": [], "outward": []}
    for name, (make, *truths) in cases:
        pairs = [make(seed) for seed in range(repeats)]
        for direction, truth, order in zip(pulls, truths, (1, -1), strict=True):
            start = time.process_time()
            found = [divergence.between(*pair[::order]).D_KL for pair in pairs]
            seconds = (time.process_time() - start) / repeats
            miss, error = np.reshape([(e.value - truth, e.error) for e in found if e], (-1, 2)).T
            pulls[direction].extend(miss / error)
            figures = f"{np.mean(miss**2) ** 0.5:.3f} | {error.mean():.3f}" if miss.size else "|"
            kde = by_kde(*pairs[0][::order]) - truth
            print(
                f"| {name} | {direction} | {truth:.2f} | {miss.size} | {figures} | {kde:+.2f} "
                f"| {seconds:.1f} |"
            )
    for direction, values in pulls.items():
        size = np.abs(values)
        print(
            f"{direction}: {size.size} answers, {np.mean(size < 1):.0%} within one error, "
            f"{np.mean(size < 2):.0%} within two; the worst is {size.max():.1f} errors off"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", nsinfo.NsinfoWarning)
    main(*map(int, sys.argv[1:]))
