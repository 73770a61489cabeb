"""The result of `compare`."""

from bisect import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding
from nsinfo.base.result import Result, plain
from nsinfo.base.table import Cell, Table, symbol
from nsinfo.statistics.summary import Summary

# The Jeffreys scale in |ln B|, as cosmologists use it (Trotta, arXiv:0803.4089).
_BOUNDARIES = (1.0, 2.5, 5.0)
_STRENGTHS = ("inconclusive", "weak", "moderate", "strong")
_COLUMNS = ("logB", "delta_logL_P", "delta_D_KL", "delta_d", "delta_chi2", "probability")


def jeffreys(logB: Estimate) -> str:
    """Return the strength of a Bayes factor, hedged where its error spans a boundary.

    >>> import numpy as np
    >>> jeffreys(Estimate(-2.4, np.array([-2.2, -2.4, -2.6])))
    'weak to moderate'
    """
    size = abs(logB.value)
    low, high = (_STRENGTHS[bisect(_BOUNDARIES, size + e)] for e in (-logB.error, logB.error))
    return low if low == high else f"{low} to {high}"


@dataclass(frozen=True, eq=False)
class Model:
    """One model against the reference. ``logB = delta_logL_P − delta_D_KL`` in every draw.

    Attributes
    ----------
    logB
        The log Bayes factor; positive favours this model.
    delta_logL_P, delta_D_KL, delta_d
        Its gain in fit, its extra Occam penalty, and the further parameters that it constrains.
    delta_chi2
        The change in χ² between the best samples; negative is a better fit.
    probability
        Its posterior probability among the models compared.
    verdict
        The strength of the evidence for or against it, on the Jeffreys scale.
    """

    name: str
    logB: Estimate | None
    delta_logL_P: Estimate
    delta_D_KL: Estimate | None
    delta_d: Estimate
    delta_chi2: Estimate
    probability: Estimate | None
    verdict: str
    summary: Summary

    def to_dict(self) -> dict[str, Any]:
        """Return the differences, and the model's own totals."""
        own = {key: getattr(self.summary, key) for key in ("logZ", "D_KL", "logL_P", "d")}
        return dict(plain({key: getattr(self, key) for key in (*_COLUMNS, "verdict")} | own))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result, Mapping[str, Model]):
    """Models on the same data, by name, each against the `reference`."""

    models: Mapping[str, Model]
    reference: str
    prior_odds: Mapping[str, float]
    findings: tuple[Finding, ...] = ()

    def __getitem__(self, name: str) -> Model:
        if name not in self.models:
            raise KeyError(f"no model is named {name!r}; there are: {', '.join(self.models)}")
        return self.models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    def __len__(self) -> int:
        return len(self.models)

    @property
    def reading(self) -> str:
        """Why the best rival of the reference wins or loses, in plain words."""
        rivals = [model for model in self.values() if model.name != self.reference]
        best = max(rivals, key=lambda m: (m.logB is not None, float(m.logB or m.delta_logL_P)))
        fit = best.delta_logL_P.value
        fits = f"{best.name} fits {'better' if fit > 0 else 'worse'} than {self.reference}"
        if best.logB is None or best.delta_D_KL is None:
            return f"{fits} by {abs(fit):.2f}, but without evidences there is no Bayes factor."
        penalty, strength = best.delta_D_KL.value, jeffreys(best.logB)
        winner = best.name if best.logB.value > 0 else self.reference
        outcome = "inconclusive" if strength == "inconclusive" else f"{strength}, for {winner}"
        return (
            f"{fits} by {abs(fit):.2f} and pays {abs(penalty):.2f} "
            f"{'more' if penalty > 0 else 'less'} in Occam penalty, so logB = {best.logB}: the "
            f"evidence is {outcome}. The penalty, and so logB, depends on the priors' widths."
        )

    def table(self) -> Table:
        """Return one row for each model."""
        rows: list[list[Cell]] = [
            [name, *(getattr(model, key) for key in _COLUMNS), model.verdict]
            for name, model in self.items()
        ]
        headers = ["model", *map(symbol, _COLUMNS), "evidence"]
        return Table(headers, rows, f"Against {self.reference}")  # type: ignore[arg-type]

    def _contents(self) -> Mapping[str, Any]:
        keys = ("reference", "models", "prior_odds", "reading")
        return {key: getattr(self, key) for key in keys}
