"""Cut the start of MCMC chains, and test whether what is left has settled."""

import math

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array, IntArray
from nsinfo.formulas.moments import normalised
from nsinfo.formulas.sampling_noise import chain_mean, drift_score
from nsinfo.run.record import Run

_DEFAULT_CUTS = (0.3, 0.5, 0.7)
_MIN_ROWS = 10
FAR_APART = 0.1
DRIFTING = 3.5
_PLAINLY_DRIFTING = 5.0


def cut_burn_in(run: Run, fraction: float | None) -> Run:
    """Cut `fraction` of each chain's rows; by default 30%, or more if ln L still drifts."""
    if fraction is not None and not 0 <= fraction < 1:
        raise InputError(f"burn_in is the fraction of each chain to cut, in [0, 1), not {fraction}")
    if run.chain is None or (fraction is None and run.has("burn-in")):
        return run
    if fraction is None:
        settled = (f for f in _DEFAULT_CUTS if drift(_after(run, f)) < DRIFTING)
        fraction = next(settled, _DEFAULT_CUTS[0])
    cut = _after(run, fraction)
    message = (
        f"The first {fraction:.0%} of each chain ({len(run) - len(cut)} of {len(run)} rows) was "
        "cut as burn-in. Set burn_in= (--burn-in) to change that."
    )
    return cut.noting(Finding("burn-in", message, "note"))


def chain_rows(run: Run) -> list[IntArray]:
    """Return the rows of each chain."""
    assert run.chain is not None
    return np.split(np.arange(len(run)), np.flatnonzero(np.diff(run.chain)) + 1)


def drift(run: Run) -> float:
    """Return the largest drift of ln L in any chain, in standard errors."""
    log_weights = run.log_prior_weights + run.logL
    return max(
        drift_score(run.logL[rows], normalised(log_weights[rows])[0]) for rows in chain_rows(run)
    )


def chains_apart(run: Run, values: Array) -> float:
    """Return the variance of the chains' means over that within them, if more than noise; or 0."""
    log_weights = run.log_prior_weights + run.logL
    found = [chain_mean(values[rows], normalised(log_weights[rows])[0]) for rows in chain_rows(run)]
    means, variances, errors = np.array(found).T
    # Five standard errors, because a short chain underestimates its own.
    if len(found) < 2 or np.abs(means - means.mean()).max() <= 5 * errors.mean():
        return 0.0
    return float(means.var(ddof=1) / max(variances.mean(), 1e-300))


def chain_findings(run: Run) -> list[Finding]:
    """Report chains whose likelihood has not settled, or has settled at different levels."""
    if run.chain is None:
        return []
    if (apart := chains_apart(run, run.logL)) > FAR_APART:
        message = (
            f"The chains settled at different levels of logL (R - 1 = {apart:.2g}), so they do not "
            "sample one posterior. Run them for longer, or find the one that is stuck."
        )
        return [Finding("chains-disagree", message, "serious")]
    # Each further chain is a further chance of a false alarm.
    allowance = 0.3 * math.log(len(chain_rows(run)))
    score = drift(run)
    if score < DRIFTING + allowance:
        return []
    message = (
        f"logL at the start of a chain differs from its second half by {score:.1f} standard "
        "errors, so the chain has not settled and d is too high. Raise burn_in= (--burn-in), or "
        "run it for longer."
    )
    plain = score > _PLAINLY_DRIFTING + allowance
    return [Finding("drift", message, "serious" if plain else "warning")]


def _after(run: Run, fraction: float) -> Run:
    kept = np.concatenate([rows[int(fraction * rows.size) :] for rows in chain_rows(run)])
    if kept.size < _MIN_ROWS:
        raise InputError(f"only {kept.size} rows are left after burn-in; run the chain for longer")
    return run.take(kept)
