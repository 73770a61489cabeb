"""The result of `tension`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding
from nsinfo.base.result import Result
from nsinfo.base.table import Cell, Symbol, Table, symbol
from nsinfo.statistics.summary import Summary
from nsinfo.statistics.tension.shift import Shift, shared_parameters, shift

_MEANINGS = {
    "logR": "evidence for agreement; grows with the prior's width",
    "logI": "information shared; holds that prior dependence",
    "logS": "suspiciousness, logR - logI; negative in conflict",
    "d": "number of constrained parameters in common",
    "p": "chance of so low a logS from consistent data",
    "sigma": "the same as a two-sided Gaussian significance",
}
_HEADERS = ("statistic", "value", "meaning")
_VERDICTS = (
    (2, "are consistent"),
    (3, "are in moderate tension"),
    (math.inf, "are in strong tension"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Tension(Result):
    """Whether datasets agree (Handley & Lemos, arXiv:1902.04029).

    Attributes
    ----------
    logR, logI, logS
        The evidence ratio, the information ratio and their difference, the suspiciousness. The
        first two are None where a run has no evidence.
    d
        The number of constrained parameters in common: measured, or as given.
    measured_d
        The measured number, whether or not one was given.
    p, log_p, sigma
        The χ² tail beyond `chi2`, its logarithm, which never underflows, and its two-sided
        Gaussian equivalent; None without a shared constraint.
    Q_DMAP, sigma_DMAP
        The χ² that the best fit loses when the datasets are joined, from the best samples, and
        its significance with `d` degrees of freedom; None where those lie far below the maxima.
    separate, joint
        The summaries of the runs.
    """

    logR: Estimate | None
    logI: Estimate | None
    logS: Estimate
    d: Estimate
    measured_d: Estimate
    p: Estimate | None
    log_p: Estimate | None
    sigma: Estimate | None
    Q_DMAP: Estimate | None
    sigma_DMAP: Estimate | None
    separate: tuple[Summary, ...]
    joint: Summary
    findings: tuple[Finding, ...] = ()

    @property
    def chi2(self) -> Estimate:
        """d − 2 logS, which follows χ² with d degrees of freedom for consistent Gaussian data."""
        return self.d - 2 * self.logS

    @property
    def name(self) -> str:
        """The datasets' names."""
        return " vs ".join(summary.name for summary in self.separate)

    @cached_property
    def shifts(self) -> tuple[Shift, ...]:
        """The shift between each two posteriors that share named parameters, computed on use."""
        runs = [summary.run for summary in self.separate if summary.run is not None]
        return tuple(
            shift(a, b, names, self.logS.draws.size, every_direction=False)
            for a, b in combinations(runs, 2)
            if (names := shared_parameters(a, b))
        )

    @property
    def shift(self) -> Shift | None:
        """The largest of `shifts`."""
        return max(self.shifts, key=lambda one: float(one.gaussian_sigma or 0), default=None)

    def shift_in(self, *names: str, between: tuple[int, int] = (0, 1)) -> Shift:
        """Return the shift in these parameters, derived ones too, between two of the datasets."""
        a, b = (self.separate[position].run for position in between)
        if a is None or b is None or not names:
            raise InputError("a shift needs the runs' samples and at least one parameter's name")
        return shift(a, b, names, self.logS.draws.size, every_direction=True)

    @property
    def reading(self) -> str:
        """What the numbers mean, in plain words."""
        names = [summary.name for summary in self.separate]
        subject = f"{', '.join(names[:-1])} and {names[-1]}"
        if self.sigma is None:
            unclear = f"have no clear constraint in common (d = {self.d})"
            sentences = [f"{subject} {unclear}, so there is no sigma."]
            # A noisy d must not hide a disagreement that the posteriors themselves show.
            if self.shift is not None and float(self.shift.gaussian_sigma or 0) > _VERDICTS[0][0]:
                sentences.append(self.shift.reading)
        else:
            verdict = next(words for limit, words in _VERDICTS if self.sigma.value < limit)
            sentences = [f"{subject} {verdict}: {self.sigma} sigma."]
            if self.shift is not None and self.shift.gaussian_sigma is not None:
                sentences.append(self.shift.reading)
        if any(finding.serious for finding in self.findings):
            sentences.insert(0, "Do not quote these numbers before reading the serious findings.")
        sentences.append(
            "logR depends on the prior, and a wider one makes any data seem to agree; logS, on "
            "which sigma rests, hardly does."
        )
        return " ".join(sentences)

    def table(self) -> Table:
        """Return the tension statistics."""
        cells: dict[str, Cell] = {name: getattr(self, name) for name in _MEANINGS}
        if self.log_p is not None and self.log_p.value < -100:
            power = round(self.log_p.value / math.log(10))
            cells["p"] = Symbol(f"1e{power}", f"10^{{{power}}}")
        rows = [[symbol(name), cells[name], meaning] for name, meaning in _MEANINGS.items()]
        return Table(_HEADERS, rows, self.name)

    def tables(self) -> Sequence[Table]:
        """Return the tension statistics, the cross-checks, and each parameter's shift."""
        rows: list[list[Cell]] = [
            [symbol("Q_DMAP"), self.Q_DMAP, "chi^2 lost by the joint best fit"],
            [
                Symbol("sigma_DMAP", r"\sigma_\mathrm{DMAP}"),
                self.sigma_DMAP,
                "the same as a significance",
            ],
        ]
        rows += [row for one in self.shifts for row in one.significance_rows()]
        largest = [] if self.shift is None else [self.shift.table()]
        return [self.table(), Table(_HEADERS, rows, "Cross-checks"), *largest]

    def _contents(self) -> Mapping[str, Any]:
        keys = (*_MEANINGS, "log_p", "measured_d", "Q_DMAP", "sigma_DMAP", "shifts", "reading")
        return {key: getattr(self, key) for key in ("name", *keys, "separate", "joint")}
