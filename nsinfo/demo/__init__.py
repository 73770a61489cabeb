"""Real problems that dynesty samples in seconds, for the demo, the manual and your own trials."""

from functools import cache
from typing import Any

import numpy as np

from nsinfo.adapters.load import load
from nsinfo.base.errors import InputError
from nsinfo.demo.cosmology import LABELS, PROBLEMS
from nsinfo.run.record import Run

__all__ = ["PROBLEMS", "example_run", "example_sampler"]


def example_sampler(problem: str, *, nlive: int = 250, seed: int = 0) -> Any:
    """Return a dynesty sampler, not yet run, for one of `PROBLEMS`."""
    import dynesty

    if problem not in PROBLEMS:
        raise InputError(f"there is no example {problem!r}; choose from {', '.join(PROBLEMS)}")
    chosen = PROBLEMS[problem]
    return dynesty.NestedSampler(
        chosen.log_likelihood,
        chosen.prior_transform,
        len(chosen.bounds),
        nlive=nlive,
        bootstrap=0,
        enlarge=1.5,
        rstate=np.random.default_rng([seed, list(PROBLEMS).index(problem)]),
    )


@cache
def example_run(problem: str, *, nlive: int = 250, seed: int = 0, progress: bool = False) -> Run:
    """Sample one of `PROBLEMS` with dynesty.

    Parameters
    ----------
    problem
        ``"lcdm"`` or ``"w0wa"``, on the DESI DR2 BAO data; or, in flat ΛCDM, ``"desi+bbn"``,
        ``"sh0es"`` or ``"desi+bbn+sh0es"``.
    progress
        Show a progress bar with the running logZ, D_KL and d.
    """
    sampler = example_sampler(problem, nlive=nlive, seed=seed)
    view = None
    if progress:
        from nsinfo.live import live_view

        view = live_view(sampler)
    sampler.run_nested(dlogz=0.05, print_progress=progress, print_func=view, save_bounds=False)
    names = list(PROBLEMS[problem].bounds)
    labels = [LABELS[name] for name in names]
    return load(sampler, name=PROBLEMS[problem].title, names=names, labels=labels)
