"""Which model the data prefer, and why."""

import math
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np

from nsinfo.adapters.load import Source, load_all
from nsinfo.adapters.options import LoadOptions
from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding, warn_serious, worst_first
from nsinfo.base.types import RNGLike
from nsinfo.statistics import consistency
from nsinfo.statistics.comparison import Comparison, Model, jeffreys
from nsinfo.statistics.profile import Profile, distinct_names, independent, profile


def compare(
    models: Mapping[str, Source] | Sequence[Source],
    *,
    reference: str | None = None,
    prior_odds: Mapping[str, float] | None = None,
    n_draws: int = 1000,
    rng: RNGLike = None,
    **options: Unpack[LoadOptions],
) -> Comparison:
    """Compare models on the same data: logB = logZ − logZ_reference = Δ⟨ln L⟩ − ΔD_KL.

    Parameters
    ----------
    models
        Runs by name, or a list of runs. Their likelihoods must share their constants.
    reference
        The model that the others are set against; by default the first.
    prior_odds
        The models' relative prior probabilities, by name; 1 for those left out.
    n_draws, rng, **options
        As for `analyze`. The options apply to every run.
    """
    if not isinstance(models, Mapping | list | tuple) or len(models) < 2:
        raise InputError('compare takes two or more runs, as {"name": run, ...} or in a list')
    sources = models.values() if isinstance(models, Mapping) else models
    runs = load_all(sources, **options)
    if isinstance(models, Mapping):
        names = list(map(str, models))
    else:
        names = distinct_names(runs, [f"model {i + 1}" for i in range(len(runs))])
    profiles = [profile(run.called(n), n_draws, rng) for run, n in zip(runs, names, strict=True)]
    result = comparison_of(profiles, reference, prior_odds)
    warn_serious(result.findings)
    return result


def comparison_of(
    profiles: Sequence[Profile],
    reference: str | None = None,
    prior_odds: Mapping[str, float] | None = None,
) -> Comparison:
    """Compare runs that were already reduced."""
    profiles = independent(profiles)
    consistency.refuse_incomparable(profiles)
    by_name = {one.name: one for one in profiles}
    reference = profiles[0].name if reference is None else str(reference)
    if unknown := [name for name in (reference, *(prior_odds or ())) if name not in by_name]:
        raise InputError(f"no model is named {unknown[0]!r}; there are: {', '.join(by_name)}")
    odds = dict.fromkeys(by_name, 1.0) | dict(prior_odds or {})
    if not all(0 < value < math.inf for value in odds.values()):
        raise InputError("prior odds must be positive, finite numbers")

    base = by_name[reference]
    chances = _probabilities(profiles, list(odds.values()))
    models = {one.name: _against(base, one, p) for one, p in zip(profiles, chances, strict=True)}
    findings = [*_findings(by_name, models, base), *consistency.own_findings(profiles)]
    return Comparison(models, reference, odds, worst_first(findings))


def _against(base: Profile, one: Profile, probability: Estimate | None) -> Model:
    ours, theirs = one.summary, base.summary
    fit = ours.logL_P - theirs.logL_P
    penalty = None if ours.D_KL is None or theirs.D_KL is None else ours.D_KL - theirs.D_KL
    logB = None if penalty is None else fit - penalty
    if one is base:
        verdict = "reference"
    elif logB is None:
        verdict = "unknown"
    elif (verdict := jeffreys(logB)) != "inconclusive":
        verdict += ", for" if logB.value > 0 else ", against"
    chi2 = 2 * (base.best_fit - one.best_fit)
    return Model(one.name, logB, fit, penalty, ours.d - theirs.d, chi2, probability, verdict, ours)


def _probabilities(profiles: Sequence[Profile], odds: list[float]) -> Sequence[Estimate | None]:
    evidences = [one.summary.logZ for one in profiles if one.summary.logZ is not None]
    if len(evidences) < len(profiles):
        return [None] * len(profiles)
    logs = np.array([np.append(logZ.draws, logZ.value) for logZ in evidences])
    logs += np.log(odds)[:, None]
    shares = np.exp(logs - logs.max(axis=0))
    return [Estimate(row[-1], row[:-1]) for row in shares / shares.sum(axis=0)]


def _findings(
    profiles: Mapping[str, Profile], models: Mapping[str, Model], base: Profile
) -> list[Finding]:
    findings = []
    named = [one for one in profiles.values() if not one.anonymous]
    if differences := consistency.differing_priors(named):
        message = (
            f"The priors differ on {consistency.describe(differences)}. The Bayes factors include "
            "that difference; if you did not intend it, use one prior, or nsinfo.reweight."
        )
        findings.append(Finding("prior-mismatch", message))
    for one in named:
        chi2 = models[one.name].delta_chi2
        extends, extended = (
            set(one.sampled) > set(base.sampled),
            set(one.sampled) < set(base.sampled),
        )
        worse = chi2.value * (extends - extended)
        if not base.anonymous and worse > 3 * chi2.error + 2:
            larger, smaller = (one, base) if extends else (base, one)
            message = (
                f"{larger.name} has every parameter of {smaller.name} and more, yet fits worse by "
                f"{worse:.1f} in chi^2. If the models are nested, the runs differ in their data or "
                "likelihood constants, or one missed its peak."
            )
            findings.append(Finding("worse-extended-fit", message))
    return findings
