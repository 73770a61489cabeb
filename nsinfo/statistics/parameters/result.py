"""The result of `parameter_information`."""

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding, worst_first
from nsinfo.base.result import Result
from nsinfo.base.table import Cell, Symbol, Table, symbol
from nsinfo.base.units import Units, nats_per
from nsinfo.statistics.parameters.combinations import best_combinations
from nsinfo.statistics.parameters.derived import redundant
from nsinfo.statistics.parameters.groups import measure_group
from nsinfo.statistics.parameters.joint_results import (
    Combinations,
    Group,
    Groups,
    Pair,
    Pairs,
    to_bits,
)
from nsinfo.statistics.parameters.marginal import Marginal
from nsinfo.statistics.parameters.pairs import PairMaker
from nsinfo.statistics.parameters.remarks import Remarks, listed

_SECONDS_BEFORE_A_BAR = 1.0
_HEADERS: list[str | Symbol] = [
    "parameter",
    symbol("D_KL"),
    symbol("d"),
    "compression",
    "share",
    "verdict",
]


@dataclass(frozen=True, eq=False, repr=False)
class ParameterInformation(Result):
    """What a run learnt about each parameter. It reads like a mapping from name to `Marginal`.

    Attributes
    ----------
    total
        The run's own D_KL, as from `analyze`; None for posterior samples.
    remainder
        What the shares leave of the total: the information that a Gaussian copula misses.
    forbidden
        The part of the total that comes from a forbidden region of which the run kept no samples,
        and that is therefore in no share; None if there is none.
    """

    parameters: Mapping[str, Marginal]
    total: Estimate | None
    remainder: Estimate | None
    forbidden: Estimate | None
    maker: PairMaker
    name: str = ""
    units: Units = "nats"
    findings: tuple[Finding, ...] = ()

    def __getitem__(self, name: str) -> Marginal:
        if name not in self.parameters:
            raise InputError(f"no parameter is named {name!r}; there are: {', '.join(self)}")
        return self.parameters[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.parameters)

    def __len__(self) -> int:
        return len(self.parameters)

    def __contains__(self, name: object) -> bool:
        return name in self.parameters

    def keys(self) -> KeysView[str]:
        """Return the parameters' names."""
        return self.parameters.keys()

    def values(self) -> ValuesView[Marginal]:
        """Return each parameter's figures."""
        return self.parameters.values()

    def items(self) -> ItemsView[str, Marginal]:
        """Return each name with its figures."""
        return self.parameters.items()

    @property
    def sampled(self) -> tuple[str, ...]:
        """The parameters that are neither derived nor fixed."""
        return tuple(n for n, m in self.items() if not m.derived and m.verdict != "fixed")

    def select(self, names: Iterable[str]) -> "ParameterInformation":
        """Return the result for these parameters only, with every figure as it was."""
        return replace(self, parameters={name: self[name] for name in self._names(names)})

    def in_bits(self) -> "ParameterInformation":
        """Return the result with information in bits. d has no unit, and stays."""
        if self.units == "bits":
            return self
        return replace(to_bits(self), parameters={n: to_bits(m) for n, m in self.items()})

    def pair(self, first: str, second: str) -> Pair:
        """Return the joint D_KL and d of two parameters, and their mutual information."""
        return self.pairs([first, second], progress=False)[first, second]

    def mutual_information(self, first: str, second: str) -> Estimate | None:
        """Return what knowing one parameter says about another, in the posterior."""
        return self.pair(first, second).mutual_information

    def pairs(self, names: Iterable[str] | None = None, *, progress: bool = True) -> Pairs:
        """Return every pair of these parameters, by default of the sampled ones.

        With `progress`, a job that takes over a second shows a bar on standard error.
        """
        from tqdm import tqdm

        chosen, remarks = self._names(self.sampled if names is None else names), Remarks()
        if names is not None and len(chosen) < 2:
            raise InputError(f"a pair needs two different parameters of: {', '.join(self)}")
        todo = list(combinations(chosen, 2))
        bar = tqdm(todo, "pairs", leave=False, disable=not progress, delay=_SECONDS_BEFORE_A_BAR)
        pairs = {(a, b): self.maker.pair(a, b, remarks) for a, b in bar}
        marginals = {name: self.maker.study.marginals[name] for name in chosen}
        found = Pairs(marginals, pairs, findings=self._findings(remarks))
        return found.in_bits() if self.units == "bits" else found

    def group(self, *names: str | Iterable[str]) -> Group:
        """Return the D_KL and d of these parameters together."""
        members = [n for item in names for n in ([item] if isinstance(item, str) else item)]
        return self.groups({"group": members})["group"]

    def groups(self, groups: Mapping[str, Iterable[str]], *, rest: str | None = None) -> Groups:
        """Return the D_KL and d of each named group; `rest` names one of all other sampled ones."""
        if not isinstance(groups, Mapping):
            raise InputError('groups maps titles to names, such as {"dark energy": ["w0", "wa"]}')
        if rest in groups:
            raise InputError(f"a group and the rest have the same name, {rest!r}; rename one")
        members = {title: self._names(names) for title, names in groups.items()}
        if rest is not None:
            taken = {name for names in members.values() for name in names}
            members[rest] = [name for name in self.sampled if name not in taken]
        if empty := [title for title, names in members.items() if not names]:
            raise InputError(f"the group {empty[0]!r} is empty; name some of: {', '.join(self)}")
        remarks = Remarks()
        each = {t: measure_group(self.maker, t, names, remarks) for t, names in members.items()}
        found = Groups(each, findings=self._findings(remarks))
        return found.in_bits() if self.units == "bits" else found

    def combinations(
        self, names: Iterable[str] | None = None, *, log: Iterable[str] | None = None
    ) -> Combinations:
        """Return the best-constrained sums of these parameters, by default of the sampled ones.

        Those in `log` enter by their logarithm, which finds power laws such as σ8 Ωm^0.5. By
        default that is the ones whose prior spans decades evenly.
        """
        study, remarks = self.maker.study, Remarks()
        chosen = self._names(self.sampled if names is None else names)
        logs = None if log is None else self._names(log)
        for name in logs or ():
            if name in study.measured and study.priors.references[name].below(np.zeros(1))[0] > 0:
                raise InputError(
                    f"{name} can be negative, so it has no logarithm; drop it from log"
                )
        chosen = [n for n in chosen if n in study.measured and study.columns[n].levels is None]
        if study.derived & set(chosen):
            extra = redundant(study.priors, chosen)
            chosen = [name for name in chosen if name not in extra]
        best = []
        if not self.maker.joint_prior_known(chosen):
            remarks.add("joint-prior-unknown", *chosen)
        elif chosen:
            best = best_combinations(study, chosen, logs, remarks)
        found = Combinations(tuple(best), findings=self._findings(remarks))
        return found.in_bits() if self.units == "bits" else found

    def _names(self, names: Iterable[str]) -> list[str]:
        return [self[n].name for n in dict.fromkeys([names] if isinstance(names, str) else names)]

    def _findings(self, remarks: Remarks) -> tuple[Finding, ...]:
        kept = [finding for finding in self.findings if finding.severity != "note"]
        return worst_first([*kept, *remarks.findings()])

    @property
    def reading(self) -> str:
        """What the numbers mean, in plain words."""
        known = {name: m.D_KL.value for name, m in self.items() if m.D_KL and m.verdict != "fixed"}
        if not known:
            return ""
        best = self[max(known, key=known.__getitem__)]
        parts = []
        if best.verdict != "prior-dominated" and best.compression:
            factor = float(f"{best.compression.value:.2g}")
            parts.append(
                f"The data taught most about {best.name}, narrowing it {factor:,.10g}-fold."
            )
        if unmoved := [name for name, m in self.items() if m.verdict == "prior-dominated"]:
            parts.append(f"The prior dominates {listed(unmoved)}.")
        return " ".join(parts)

    def table(self) -> Table:
        """Return a row for each parameter."""
        rows: list[list[Cell]] = [
            [*_figures(m), m.verdict or "unknown", m.prior_source or "none"] for m in self.values()
        ]
        title = f"{self.name or 'Run'}: information per parameter ({self.units})"
        return Table([*_HEADERS, "prior"], rows, title)

    def tables(self) -> Sequence[Table]:
        """Return the figures, the priors, and how the total divides."""
        rows: list[list[Cell]] = [[*_figures(m), _verdict(m)] for m in self.values()]
        tables = [Table(_HEADERS, rows, self.table().title)]
        if rows := [[m.symbol, m.prior_source, m.prior] for m in self.values() if m.prior]:
            tables.append(Table(["parameter", "prior from", "marginal prior"], rows))
        if budget := self.budget:
            tables.append(Table(["where the information is", "value"], list(budget.items())))
        return tables

    @property
    def budget(self) -> dict[str, Estimate]:
        """The total in parts that add up to it; empty unless two parameters have a share."""
        sharing = [m for m in self.maker.study.marginals.values() if m.verdict != "fixed"]
        figures = [(m.D_KL, m.share) for m in sharing if m.D_KL and m.share]
        if len(figures) < 2:
            return {}
        unit = nats_per(self.units)
        alone, shared = (sum(column[1:], column[0]) / unit for column in zip(*figures, strict=True))
        parts = {
            "marginals of the sampled parameters": alone,
            "their correlations (Gaussian copula)": shared - alone,
            "forbidden region": self.forbidden,
            "non-Gaussian remainder": self.remainder,
            "total": self.total,
        }
        return {part: value for part, value in parts.items() if value is not None}

    def _contents(self) -> Mapping[str, Any]:
        keys = ("name", "parameters", "total", "remainder", "forbidden", "units")
        return {key: getattr(self, key) for key in keys}


def _figures(m: Marginal) -> list[Cell]:
    return [m.symbol, m.D_KL, m.d, m.compression, m.share]


def _verdict(marginal: Marginal) -> str:
    if marginal.limit:
        sign = "<" if marginal.limit.side == "upper" else ">"
        return f"one-sided limit ({sign} {marginal.limit.value:.3g})"
    return marginal.verdict or "unknown"
