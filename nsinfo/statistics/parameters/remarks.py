"""The findings of `parameter_information`: one for each cause, naming the parameters it hit."""

from dataclasses import dataclass, field

from nsinfo.base.findings import Finding, Severity

_MAX_NAMES = 12
_MESSAGES: dict[str, tuple[Severity, str]] = {
    "low-ess": (
        "warning",
        "Too few effective samples give the information about {}. Sample with more live points, "
        "or run the chain for longer.",
    ),
    "prior-unknown": (
        "warning",
        "The samples do not hold the prior of {}, so the information is unknown. Pass prior= "
        "(--prior, --prior-samples): bounds, scipy distributions or a chain of the prior.",
    ),
    "prior-unresolved": (
        "warning",
        "The posterior of {} lies where the prior has too few samples to give the information. "
        "State the prior with prior=, or give more samples of it.",
    ),
    "few-prior-samples": (
        "warning",
        "The prior samples given for {} are too few, constant or not finite, and were not used. "
        "Give a few thousand.",
    ),
    "prior-not-marginal": (
        "warning",
        "The files declare a further cut or prior term, which the declared priors of {} leave "
        "out. For the parameters that it involves, its effect counts as information from the "
        "data. Pass a chain of the prior as prior= (--prior-samples) to allow for it.",
    ),
    "prior-contradicted": (
        "warning",
        "The run's samples do not follow the declared prior of {}, so it was estimated from them. "
        "That is right under a cut; otherwise check the sampler and the files.",
    ),
    "prior-doubtful": (
        "warning",
        "The prior given for {} fits the run's own prior samples poorly (p < 0.001), but was "
        "used. Check it, or leave it out of prior=.",
    ),
    "prior-after-cut": (
        "warning",
        "The run keeps no samples of its forbidden region, so the information about {} is "
        "measured from the prior that the cut leaves. To measure it from the declared prior, pass "
        'that as prior=; if the cut is part of your prior, pass forbidden="prior".',
    ),
    "missing-values": (
        "warning",
        "Part of the posterior has no finite value of {}, so the information is unknown. Fill in "
        "or drop the column.",
    ),
    "rounded-values": (
        "warning",
        "The values of {} are rounded too coarsely to show the posterior's width, so the "
        "information is unknown. Save the samples with more digits.",
    ),
    "derived-detected": (
        "note",
        "The source does not say which columns are derived. These are functions of the others, "
        "and have no share: {}. If that is wrong, name the sampled ones with sampled= (--sampled).",
    ),
    "gaussian-copula": (
        "note",
        "In {}, the information in correlations is that of a Gaussian copula, which misses curved "
        "degeneracies. The errors do not cover that.",
    ),
    "gaussian-prior-copula": (
        "note",
        "The prior links {}, and a Gaussian copula, or a mixture of a few, stands for that link. "
        "The errors of what they hold jointly may not cover that.",
    ),
    "shares-exceed-total": (
        "warning",
        "The shares of {} add up to more than the run's D_KL. Either a derived column is counted, "
        "so name the sampled ones with sampled= (--sampled); or the sampler missed parts of its "
        "contours; or the prior links them in a way that a Gaussian copula cannot describe.",
    ),
    "incomplete-parameters": (
        "note",
        "Some sampled parameters are missing from the columns, or have no figures. The shares of "
        "{} leave them out, and the remainder holds their information.",
    ),
    "fine-structure": (
        "warning",
        "The joint posterior of {} has finer structure than the samples resolve, so the figures "
        "are lower limits. Use more samples, or parameters in which the degeneracy is straight.",
    ),
    "same-parameter": (
        "note",
        "One is a function of the other in {}, so their mutual information is infinite, and "
        "together they hold no more than one does.",
    ),
    "joint-prior-unknown": (
        "warning",
        "The joint prior of {} is unknown, because one is derived or they were given apart. Pass "
        "one set of prior samples that holds them all as prior= (--prior-samples).",
    ),
}


@dataclass
class Remarks:
    """Collects what there is to say, by finding code."""

    subjects: dict[str, list[str]] = field(default_factory=dict)

    def add(self, code: str, *names: str) -> None:
        """Note that `code` applies to these parameters."""
        if names:
            self.subjects.setdefault(code, []).extend(names)

    def findings(self) -> list[Finding]:
        """Return one finding for each code."""
        return [
            Finding(code, _MESSAGES[code][1].format(listed(names)), _MESSAGES[code][0])
            for code, names in self.subjects.items()
        ]


def listed(names: list[str]) -> str:
    """Return names for a sentence."""
    names = list(dict.fromkeys(names))
    if len(names) > _MAX_NAMES:
        return f"{', '.join(names[:_MAX_NAMES])} and {len(names) - _MAX_NAMES} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
