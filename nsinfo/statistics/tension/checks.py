"""Checks that a joint run belongs to its separate runs, and that their priors are alike."""

from collections.abc import Sequence
from itertools import combinations

from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding
from nsinfo.statistics.consistency import describe, differing_priors, forbidden_volumes_differ
from nsinfo.statistics.profile import Profile
from nsinfo.statistics.tension.result import Tension

CHECK_JOINT = (
    "Check that joint= (--joint) is the run on all the datasets, of the same model and with the "
    "same likelihood constants"
)


def parameter_findings(separate: Sequence[Profile], joint: Profile) -> list[Finding]:
    """Refuse or report a joint run whose parameters are not those of the separate runs."""
    runs = [*separate, joint]
    if any(one.incomplete or not one.names for one in runs):
        return []
    if any(one.anonymous for one in runs):
        counts = [len(one.sampled) for one in separate]
        missing = len(joint.sampled) < max(counts)
        extra = len(joint.sampled) > sum(counts)
        if not (missing or extra):
            return []
        problem = f"has {len(joint.sampled)} parameters where the separate runs have {counts}"
        certain = all(one.certainly_sampled for one in runs)
    elif lacking := [(one, n) for one in separate for n in one.sampled if n not in joint.names]:
        one, name = lacking[0]
        problem, certain = f"lacks the parameter {name} of {one.name}", one.certainly_sampled
    elif added := [n for n in joint.sampled if not any(n in one.names for one in separate)]:
        problem = f"has parameters that no separate run has ({', '.join(added)})"
        certain = joint.certainly_sampled
    else:
        return []
    problem = f"the joint run, {joint.name}, {problem}, so it is of another model or misplaced"
    if certain:
        raise InputError(f"{problem}. {CHECK_JOINT}; names= can match differing names")
    message = f"Unless those columns are derived, {problem}. {CHECK_JOINT}."
    return [Finding("joint-mismatch", message, "serious")]


def prior_findings(profiles: Sequence[Profile]) -> list[Finding]:
    """Report priors, or forbidden shares of them, that differ between the runs."""
    findings = []
    differences = differing_priors(profiles)
    anonymous = any(one.anonymous for one in profiles)
    # If the joint run has no more columns than each of the others, they are all shared.
    all_shared = len({one.names for one in profiles}) == 1
    if anonymous and not (differences and all_shared):
        message = (
            "The parameters have no names, so priors and posteriors could not be matched between "
            "the runs. Give names= (--names) to check the priors and to get the shift."
        )
        if differences:
            message += (
                " If the columns are the same parameters, logR and logI are not meaningful, "
                f"because their priors differ: {describe(differences)}."
            )
        findings.append(
            Finding("unnamed-parameters", message, "warning" if differences else "note")
        )
    elif differences:
        message = (
            f"The priors differ on {describe(differences)}. logR and logI are not meaningful; logS "
            "and sigma stand only if every prior is wide. Use one prior, or nsinfo.reweight."
        )
        if anonymous:
            message += " The columns have no names, and were matched in order."
        findings.append(Finding("prior-mismatch", message, "serious"))
    if any(forbidden_volumes_differ(a, b) for a, b in combinations(profiles, 2)):
        offset = profiles[-1].log_allowed - sum(one.log_allowed for one in profiles[:-1])
        message = (
            "The runs forbid different shares of the prior, as when a cut is in the likelihood of "
            f"some and the prior of others. Forbidden volume adds {offset:+.2f} to logR and logI, "
            'and nothing to logS. If the cut belongs to the prior, pass forbidden="prior".'
        )
        findings.append(Finding("forbidden-mismatch", message))
    return findings


def result_findings(result: Tension, lost: Estimate) -> list[Finding]:
    """Refuse or report numbers that no joint run of these datasets would give."""
    chi2 = result.measured_d - 2 * result.logS
    if chi2.value < -4 * chi2.error - 1 and lost.value < -3 * lost.error - 1:
        raise InputError(
            f"the joint run, {result.joint.name}, fits better than the separate runs together, by "
            f"{-lost.value:.1f} in chi^2, which is impossible. {CHECK_JOINT}"
        )
    findings = []
    if result.sigma is not None and result.chi2.value <= 0:
        message = (
            "logS is above d/2, which Gaussian posteriors cannot reach, so p is given as 1. It is "
            "noise or a far from Gaussian shape, unless the datasets share data."
        )
        noise = result.chi2.value > -3 * result.chi2.error
        findings.append(Finding("too-consistent", message, "note" if noise else "warning"))
    for summary in result.separate:
        if summary.D_KL is None or result.joint.D_KL is None:
            continue
        excess = summary.D_KL - result.joint.D_KL
        if excess.value > 4 * excess.error + 0.2:
            message = (
                f"The joint run gained {excess} nats less than {summary.name} alone, which is "
                f"unusual. {CHECK_JOINT}."
            )
            # In a real conflict the joint posterior may lie anywhere, and be of any width.
            agree = chi2.value < 2 * max(result.measured_d.value, 0) + 3
            serious = agree and excess.value > 4 * excess.error + 1
            findings.append(Finding("joint-mismatch", message, "serious" if serious else "warning"))
    return findings
