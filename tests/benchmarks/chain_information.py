"""D_KL from Metropolis chains against its true value, and against a Gaussian KDE.

Run as ``python -m tests.benchmarks.chain_information [REPEATS [STEPS]]``.
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np
from scipy import stats

import nsinfo
from tests.divergence.posteriors import SHAPES, Posterior

CHAINS = 4
CASES = [
    *(("gaussian", ndim, 1) for ndim in (1, 2, 6, 10, 20, 30)),
    *((shape, ndim, 1) for shape in SHAPES for ndim in (2, 10)),
    *((shape, 10, 10) for shape in ("edge", "unconstrained", "heavy tails")),
    *((shape, 10, 5) for shape in ("banana", "diagonal cut")),
    *((shape, ndim, 1) for shape in ("banana", "diagonal cut") for ndim in (20, 30)),
    ("edge", 30, 10),
]


def by_kde(run):
    """Return D_KL as the mean log ratio of scipy's KDE to the prior."""
    rows = np.arange(0, len(run), len(run) // 3000 + 1)
    x, weights = run.samples[rows].T, run.weights[rows]
    log_prior = sum(p.logpdf(v) for p, v in zip(run.parameters.priors.values(), x, strict=True))
    return np.average(stats.gaussian_kde(x, weights=weights).logpdf(x) - log_prior, weights=weights)


def main(repeats=8, steps=15_000):
    print(f"{repeats} runs of {CHAINS} chains of {steps} steps for each posterior\n")
    print("| posterior | parameters | answered | rms miss | worst | error | KDE's miss | CPU s |")
    print("|:--|--:|--:|--:|--:|--:|--:|--:|")
    pulls, refusals = [], Counter()
    for shape, ndim, copies in CASES:
        posterior = Posterior.of(shape, ndim, copies)
        paths = np.split(posterior.walk(CHAINS * repeats, steps, seed=ndim), repeats, axis=1)
        runs = [posterior.run(path) for path in paths]
        start = time.process_time()
        summaries = [nsinfo.analyze(run) for run in runs]
        seconds = (time.process_time() - start) / repeats
        found = [s.D_KL for s in summaries if s.D_KL]
        name = shape if copies == 1 else f"{shape} × {copies}"
        for s in summaries:
            refusals.update((name, ndim, f.code) for f in s.findings if "are unknown" in f.message)
        figures = "n/a | n/a | n/a"
        if found:
            miss, error = np.array([(e.value - posterior.D_KL, e.error) for e in found]).T
            pulls.extend(miss / error)
            figures = f"{np.mean(miss**2) ** 0.5:.3f} | {abs(miss).max():.3f} | {error.mean():.3f}"
        kde = by_kde(runs[0]) - posterior.D_KL
        print(f"| {name} | {ndim} | {len(found)} | {figures} | {kde:+.2f} | {seconds:.2f} |")
    size = np.abs(pulls)
    print(f"\n{size.size} answers: {np.mean(size < 1):.0%} within one error,", end=" ")
    print(f"{np.mean(size < 2):.0%} within two; the worst is {size.max():.1f} errors off")
    print("refused:", dict(refusals))


if __name__ == "__main__":
    warnings.simplefilter("ignore", nsinfo.NsinfoWarning)
    main(*map(int, sys.argv[1:]))
