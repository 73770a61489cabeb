"""Tension statistics from runs, or from their profiles."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from nsinfo.adapters.load import Source, load_all
from nsinfo.adapters.options import LoadOptions
from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding, warn_serious, worst_first
from nsinfo.base.types import RNGLike
from nsinfo.formulas.tails import chi2_log_tail, sigma_of
from nsinfo.statistics.consistency import own_findings, refuse_incomparable
from nsinfo.statistics.profile import Profile, distinct_names, independent, profile
from nsinfo.statistics.tension import checks
from nsinfo.statistics.tension.explanation import unexplained_loss
from nsinfo.statistics.tension.result import Tension

# Towards d = 0 the χ² tail turns any rounding error in logS into a significance.
_SMALLEST_D = 0.1
_WELL_UNDER_ONE = 0.6
_ROUGH_BEST_FIT = 2.0


def tension(
    *sources: Source,
    joint: Source,
    d: float | None = None,
    n_draws: int = 1000,
    rng: RNGLike = None,
    **options: Unpack[LoadOptions],
) -> Tension:
    """Return the tension between two or more independent datasets, under one model.

    logR = logZ_joint − Σ logZ, logI = Σ D_KL − D_KL_joint and logS = logR − logI. For consistent
    data with Gaussian posteriors, d − 2 logS follows χ² with d = Σ d − d_joint degrees of freedom
    (Handley & Lemos, arXiv:1902.04029), which gives p and sigma.

    Parameters
    ----------
    *sources
        One run for each dataset, from any samplers, each with its own nuisance parameters.
    joint
        The run on all the datasets together.
    d
        The number of constrained parameters in common, if you know it. The measured number is a
        difference of noisy ones.
    n_draws, rng, **options
        As for `analyze`. The options apply to every run.
    """
    if len(sources) < 2:
        raise InputError("a tension needs a run for each of two or more datasets, and joint=")
    runs = load_all((*sources, joint), **options)
    letters = [chr(ord("A") + i) if i < 26 else f"D{i + 1}" for i in range(len(sources))]
    names = distinct_names(runs, [*letters, "".join(letters)])
    *separate, together = (
        profile(run.called(name), n_draws, rng) for run, name in zip(runs, names, strict=True)
    )
    result = tension_of(separate, together, d)
    warn_serious(result.findings)
    return result


def tension_of(separate: Sequence[Profile], joint: Profile, d: float | None = None) -> Tension:
    """Return the tension between runs that were already reduced."""
    if d is not None and not 0 < d < math.inf:
        raise InputError(f"d is the number of shared parameters, above zero, not {d}")
    profiles = independent([*separate, joint])
    *separate, joint = profiles
    refuse_incomparable(profiles)
    findings = [*checks.parameter_findings(separate, joint), *checks.prior_findings(profiles)]

    def excess(of_joint: Estimate, of_each: Sequence[Estimate]) -> Estimate:
        return of_joint - sum(of_each[1:], of_each[0])

    parts = [one.summary for one in separate]
    logS = excess(joint.summary.logL_P, [part.logL_P for part in parts])
    measured = -excess(joint.summary.d, [part.d for part in parts])
    lost = -2 * excess(joint.best_fit, [one.best_fit for one in separate])
    logR = logI = None
    gains = [part.D_KL for part in parts if part.D_KL is not None]
    if joint.summary.D_KL is not None and len(gains) == len(parts):
        logI = -excess(joint.summary.D_KL, gains)
        logR = logS + logI

    Q_DMAP = lost if lost.error < max(_ROUGH_BEST_FIT, lost.value / 4) else None
    if Q_DMAP is None:
        message = (
            "With this many parameters the best samples lie too far below the maxima to give "
            "Q_DMAP. Find the three best fits with a minimiser."
        )
        findings.append(Finding("no-best-fit", message, "note"))

    shared = measured if d is None else Estimate(d, np.full(measured.draws.size, d))
    p = log_p = sigma = sigma_DMAP = None
    if d is not None or (_clearly_positive(measured) and _may_share_parameters(separate)):
        dof = shared.map(lambda x: np.maximum(x, min(_SMALLEST_D, shared.value)))
        log_p = _log_tail(shared - 2 * logS, dof)
        p, sigma = log_p.map(np.exp), log_p.map(sigma_of)
        sigma_DMAP = Q_DMAP and _log_tail(Q_DMAP, dof).map(sigma_of)
    findings += _dimension_findings(measured, d, has_sigma=sigma is not None)
    result = Tension(
        logR, logI, logS, shared, measured, p, log_p, sigma, Q_DMAP, sigma_DMAP,
        tuple(parts), joint.summary,
    )  # fmt: skip
    findings += [*checks.result_findings(result, lost), *unexplained_loss(result)]
    return replace(result, findings=worst_first([*findings, *own_findings(profiles)]))


def _log_tail(chi2: Estimate, dof: Estimate) -> Estimate:
    tails = chi2_log_tail(np.append(chi2.draws, chi2.value), np.append(dof.draws, dof.value))
    return Estimate(tails[-1], tails[:-1])


def _clearly_positive(d: Estimate) -> bool:
    n_errors = 2 if d.value > _WELL_UNDER_ONE else 4
    return d.value > max(n_errors * d.error, _SMALLEST_D)


def _may_share_parameters(separate: Sequence[Profile]) -> bool:
    names = [name for one in separate for name in one.names]
    return any(one.anonymous or one.incomplete for one in separate) or len(set(names)) < len(names)


def _dimension_findings(measured: Estimate, d: float | None, *, has_sigma: bool) -> list[Finding]:
    if not has_sigma:
        message = (
            f"The datasets have no clear constraint in common: the shared d is {measured}, and not "
            f"above zero in {np.mean(measured.draws <= 0):.0%} of the draws. There is no p or "
            "sigma; the other numbers stand. If you know d, give d= (--d)."
        )
        return [Finding("no-shared-constraint", message)]
    if d is not None and abs(measured.value - d) > 4 * measured.error + 0.5:
        message = f"d was given as {d:g}, but the runs measure {measured}. Check the number."
        return [Finding("d-mismatch", message)]
    if (measured.value if d is None else d) < _WELL_UNDER_ONE:
        message = (
            "The shared d is well under 1, so the prior shapes the posteriors and the chi^2 "
            "approximation behind p and sigma is poor. Rely on logS and the cross-checks."
        )
        return [Finding("weak-shared-constraint", message)]
    return []
