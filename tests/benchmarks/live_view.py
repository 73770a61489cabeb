"""The share of sampling time that the live view takes, beside dynesty's own progress bar.

Run as ``python -m tests.benchmarks.live_view``.
"""

import contextlib
import io
import time
from functools import partial

import dynesty
import numpy as np
from tqdm import tqdm

import nsinfo
from nsinfo.demo import PROBLEMS, example_sampler


def dynamic_sampler(name):
    problem = PROBLEMS[name]
    return dynesty.DynamicNestedSampler(
        problem.log_likelihood,
        problem.prior_transform,
        len(problem.bounds),
        nlive=250,
        bootstrap=0,
        enlarge=1.5,
        rstate=np.random.default_rng(0),
    )


def overhead(sampler, view, **options):
    """Return the CPU time of sampling, and that inside `view` as a share of it."""
    spent = 0.0

    def timed(*args, **kwargs):
        nonlocal spent
        start = time.thread_time()
        view(*args, **kwargs)
        spent += time.thread_time() - start

    start = time.thread_time()
    sampler.run_nested(print_func=timed, **options)
    sampling = time.thread_time() - start - spent
    return sampling, spent / sampling


def main():
    cases = [(name, partial(example_sampler, name), {"dlogz": 0.05}) for name in PROBLEMS]
    cases += [("w0wa, dynamic", partial(dynamic_sampler, "w0wa"), {"n_effective": 5000})]
    print("| problem | sampling, CPU s | live view | dynesty's bar |\n|:--|--:|--:|--:|")
    for name, make, options in cases:
        with contextlib.redirect_stderr(io.StringIO()):
            sampler = make()
            seconds, ours = overhead(sampler, nsinfo.live_view(sampler), **options)
            with tqdm() as bar:
                _, theirs = overhead(make(), partial(dynesty.utils.print_fn, pbar=bar), **options)
        print(f"| {name} | {seconds:.1f} | {ours:.1%} | {theirs:.1%} |")


if __name__ == "__main__":
    main()
