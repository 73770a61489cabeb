"""Cut the start of MCMC chains, and test whether what is left has settled."""

import math
from dataclasses import replace

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array, IntArray
from nsinfo.formulas.moments import normalised
from nsinfo.formulas.noise.sampling_noise import chain_mean, drift_score, ensemble_drift_score
from nsinfo.run.record import Run

_DEFAULT_CUTS = (0.3, 0.5, 0.7)
_MIN_ROWS = 10
_MANY_CHAINS = 8
# With fewer effective samples than this, a chain cannot measure its own noise.
_SHORT_CHAIN = 100
FAR_APART = 0.1
DRIFTING = 3.5
_PLAINLY_DRIFTING = 5.0


def cut_burn_in(run: Run, fraction: float | None) -> Run:
    """Cut `fraction` of each chain's rows; by default 30%, or more if ln L still drifts."""
    if run.chain is None or (fraction is None and run.has("burn-in")):
        return run
    run = _uncut(run)
    if fraction is None:
        settled = (f for f in _DEFAULT_CUTS if drift(_after(run, f)) < DRIFTING)
        fraction = next(settled, _DEFAULT_CUTS[0])
    cut = _after(run, fraction)
    message = (
        f"The first {fraction:.0%} of each chain ({len(run) - len(cut)} of {len(run)} rows) was "
        "cut as burn-in. Set burn_in= (--burn-in) to change that."
    )
    return replace(cut, before_cut=run).noting(Finding("burn-in", message, "note"))


def _uncut(run: Run) -> Run:
    """Return the run with the rows that an earlier cut took, and all that it has learnt since."""
    if (whole := run.before_cut) is None:
        return run
    if (
        run.reweighted
        or run.beta != whole.beta
        or run.has("prior-subtracted") != whole.has("prior-subtracted")
    ):
        raise InputError(
            "the burn-in was cut before this run's likelihood was changed; give burn_in= when it "
            "is first loaded"
        )
    return replace(
        whole,
        parameters=replace(run.parameters, rows=whole.parameters.rows),
        name=run.name,
        forbidden=run.forbidden,
    )


def chain_rows(run: Run) -> list[IntArray]:
    """Return the rows of each chain."""
    assert run.chain is not None
    return np.split(np.arange(len(run)), np.flatnonzero(np.diff(run.chain)) + 1)


def _weighted_chains(run: Run, values: Array) -> list[tuple[Array, Array]]:
    """Return each chain's values and weights, without the rows that a reweighting ruled out."""
    log_weights = run.log_prior_weights + run.logL
    kept = (rows[log_weights[rows] > -np.inf] for rows in chain_rows(run))
    return [(values[rows], normalised(log_weights[rows])[0]) for rows in kept if rows.size]


def drift(run: Run) -> float:
    """Return the largest drift of ln L in any chain, in standard errors."""
    chains = _weighted_chains(run, run.logL)
    if len(chains) >= _MANY_CHAINS:
        _, variances, errors = np.array([chain_mean(*chain) for chain in chains]).T
        if np.median(variances) < _SHORT_CHAIN * np.median(errors) ** 2:
            return ensemble_drift_score(chains)
    return max(drift_score(*chain) for chain in chains)


def chains_apart(run: Run, values: Array) -> float:
    """Return the variance of the chains' means over that within them, if more than noise; or 0."""
    found = [chain_mean(*chain) for chain in _weighted_chains(run, values)]
    means, variances, errors = np.array(found).T
    # Five standard errors, because a short chain underestimates its own.
    gaps, allowed = np.abs(means - means.mean()), 5 * errors.mean()
    if len(found) >= _MANY_CHAINS:
        # Many chains show the noise of a mean themselves, which cannot exceed that of one row.
        allowed = max(allowed, 7 * min(1.5 * np.median(gaps), np.sqrt(np.median(variances))))
    if len(found) < 2 or gaps.max() <= allowed:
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
