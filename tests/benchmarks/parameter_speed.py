"""Time information per parameter against getdist's bare densities, in CPU seconds.

python -m tests.benchmarks.parameter_speed [--no-pairs]
"""

import contextlib
import io
import sys
import time
import tracemalloc
from itertools import combinations

import getdist
import numpy as np
from scipy import special, stats

import nsinfo
from tests.exact import Ball, gaussian_chain, threads

NLIVE_PER_ROW = 0.01


def nested(size, n_rows):
    """Return a perfect run with uniform, normal and log-uniform priors, none of them declared."""
    rng, nlive = np.random.default_rng(0), int(NLIVE_PER_ROW * n_rows * 30 / size)
    depth = n_rows / nlive - 1
    volumes = np.exp(threads(nlive, depth, rng)[0])
    squares = stats.chi2.ppf(volumes, size)
    z = rng.standard_normal((volumes.size, size))
    z *= np.sqrt(squares / np.square(z).sum(axis=1))[:, None]
    z[:, ::3], z[:, 1::3] = special.ndtr(z[:, ::3]), 10 ** (3 * special.ndtr(z[:, 1::3]))
    variance = stats.chi2.ppf(np.exp(-depth), size) / stats.chi2.ppf(0.003, size)
    counts = np.minimum(nlive, np.arange(volumes.size, 0, -1))
    return nsinfo.from_arrays(z, -squares / 2 / variance, nlive=counts)


def shallow(size, n_rows):
    """Return a run of a weak likelihood, in which most rows carry weight: the slowest kind."""
    ball = Ball(size, 12, 1.5)
    return ball.sample(round(n_rows / (ball.truth["D_KL"] + 3 * np.sqrt(size) + 4))).run()


def chain(size, n_rows):
    """Return an MCMC chain of a strongly correlated posterior, with its bounds."""
    samples, logL = gaussian_chain(size, n_rows, correlation=0.7)
    samples = samples @ np.random.default_rng(0).normal(size=(size, size))
    bounds = {f"p{i}": (-100, 100) for i in range(size)}
    return nsinfo.from_arrays(samples, logL, weights=np.ones(n_rows), burn_in=0, prior=bounds)


def seconds(job, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def getdist_densities(run, n_axes):
    sampler = "mcmc" if run.kind == "posterior" else "nested"
    with contextlib.redirect_stdout(io.StringIO()):
        samples = getdist.MCSamples(
            samples=run.samples.copy(), weights=run.weights.copy(), names=run.names, sampler=sampler
        )
        density = samples.get1DDensity if n_axes == 1 else samples.get2DDensity
        for names in combinations(run.names, n_axes):
            density(*names)


def compare(kind, run, with_pairs):
    jobs = [("30 marginals", lambda: nsinfo.parameter_information(run), 1, 3)]
    if with_pairs:
        pairs = lambda: nsinfo.parameter_information(run).pairs(progress=False)  # noqa: E731
        jobs.append(("435 pairs", pairs, 2, 1))
    for title, job, n_axes, repeats in jobs:
        ours = seconds(job, repeats)
        theirs = seconds(lambda n=n_axes: getdist_densities(run, n), repeats)
        print(f"| {title}, {kind} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)


def main():
    print("| 30 parameters × 100,000 rows | nsinfo (s) | getdist (s) | ratio |")
    print("|:---|---:|---:|---:|")
    for kind, make in (("nested run", nested), ("shallow run", shallow), ("MCMC chain", chain)):
        compare(kind, make(30, 100_000), "--no-pairs" not in sys.argv)

    print("\n| parameters | rows | nested (s) | chain (s) | peak memory / samples |")
    print("|---:|---:|---:|---:|---:|")
    for size, n_rows in ((30, 25_000), (30, 100_000), (30, 400_000), (15, 100_000), (60, 100_000)):
        runs = nested(size, n_rows), chain(size, n_rows)
        times = [seconds(lambda run=run: nsinfo.parameter_information(run), 2) for run in runs]
        tracemalloc.start()
        nsinfo.parameter_information(runs[0])
        memory = tracemalloc.get_traced_memory()[1] / runs[0].samples.nbytes
        tracemalloc.stop()
        print(f"| {size} | {n_rows:,} | {times[0]:.2f} | {times[1]:.2f} | {memory:.1f} |")


if __name__ == "__main__":
    main()
