"""The one record that every adapter makes and every statistic reads."""

import copy
import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array, IntArray, RNGLike
from nsinfo.formulas.moments import Moments, effective_size, log_sum, moments
from nsinfo.formulas.nested import volumes
from nsinfo.run.parameters import Parameters

if TYPE_CHECKING:
    from anesthetic import Samples

Kind: TypeAlias = Literal["nested", "importance", "posterior"]
Forbidden: TypeAlias = Literal["zero", "prior"]

# Less forbidden log volume than this moves no evidence, and may only be PolyChord's spare draws.
NOTHING_LOST = -0.02


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A validated, read-only set of samples. Make one with `load` or `from_arrays`.

    Attributes
    ----------
    kind
        ``"nested"`` has live counts. ``"importance"`` has a prior volume for each row but no
        counts. ``"posterior"``, such as an MCMC chain, has posterior weights only.
    logL
        The log-likelihood of each row, times `beta`; −inf where it is forbidden.
    parameters
        The parameter columns, with their names, labels and declared priors.
    nlive, contours, births
        Of a nested run: the live count at each row; the rising likelihood by which the sampler
        ordered the rows; and, where known, the contour at which each was born (NaN for the prior).
    log_mass
        Of other runs: each row's log prior volume, known for a posterior only up to a constant.
    chain
        Of an MCMC run: the chain of each row. Rows are in the order in which they were visited.
    before_cut
        Of an MCMC run: the run with its burn-in, so that another cut can take this one's place.
    log_start, log_start_error
        The log of the fraction of the prior that the rows cover, where the sampler threw
        forbidden draws away.
    log_prior_ratio
        Each row's ln(prior wanted / prior sampled), where the two differ.
    renormalise
        Whether that ratio is known only up to a constant, which the rows must then fix.
    reweighted
        Whether `logL` differs from the contours by more than a factor.
    forbidden
        Whether forbidden regions count as ``"zero"`` likelihood or are cut from the ``"prior"``.
    reported_logZ
        The sampler's own ln Z, and its error if given, with forbidden regions as zero likelihood.
    files
        The files that were read.
    """

    kind: Kind
    logL: Array
    parameters: Parameters
    nlive: Array | None = None
    contours: Array | None = None
    births: Array | None = None
    log_mass: Array | None = None
    chain: IntArray | None = None
    before_cut: "Run | None" = None
    log_start: float = 0.0
    log_start_error: float = 0.0
    log_prior_ratio: Array | None = None
    renormalise: bool = False
    reweighted: bool = False
    forbidden: Forbidden = "zero"
    beta: float = 1.0
    name: str = ""
    sampler: str = ""
    reported_logZ: tuple[float, float | None] | None = None
    files: tuple[Path, ...] = ()
    findings: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        for array in self._row_arrays().values():
            array.flags.writeable = False

    def __len__(self) -> int:
        return self.logL.size

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters' names."""
        return self.parameters.names

    @property
    def labels(self) -> dict[str, str]:
        """LaTeX labels by name, without dollars, for the parameters that have one."""
        return dict(self.parameters.labels)

    @property
    def samples(self) -> Array:
        """The parameter values, rows × parameters."""
        return self.parameters.samples

    def column(self, name: str) -> Array:
        """Return one parameter's values."""
        return self.samples[:, self.parameters.index(name)]

    @cached_property
    def log_prior_weights(self) -> Array:
        """Each row's log prior mass. Forbidden draws that were thrown away leave the sum under 1.

        For a ``"posterior"`` run these only turn likelihoods into weights, and describe no prior.
        """
        log_mass = self.log_mass if self.nlive is None else volumes.log_widths(self.nlive)
        assert log_mass is not None
        if self.log_prior_ratio is not None:
            log_mass = log_mass + self.log_prior_ratio
        if self.forbidden == "prior":
            log_mass = np.where(self.logL > -np.inf, log_mass, -np.inf)
        if self.self_normalised:
            log_mass = log_mass - log_sum(log_mass)
        log_mass = log_mass + (self.log_start if self.forbidden == "zero" else 0.0)
        log_mass.flags.writeable = False
        return log_mass

    @property
    def self_normalised(self) -> bool:
        """Whether the rows themselves fix the prior's normalisation."""
        if self.renormalise or self.forbidden == "zero":
            return self.renormalise
        # Discarded draws say how much of the prior sampled is forbidden, but not of another.
        changed = self.log_prior_ratio is not None and self.log_start < NOTHING_LOST
        return changed or bool(self.logL.min() == -np.inf)

    @cached_property
    def moments(self) -> Moments:
        """The posterior's weights and moments."""
        found = moments(self.logL, self.log_prior_weights)
        found.weights.flags.writeable = False
        return found

    @property
    def weights(self) -> Array:
        """Each row's posterior mass. They add up to 1."""
        return self.moments.weights

    @property
    def n_eff(self) -> float:
        """Kish's effective number of samples, before any allowance for autocorrelation."""
        return effective_size(self.weights)

    @cached_property
    def digest(self) -> str:
        """A hash that is equal for two runs only if they are the same run."""
        # Two runs never agree in every few rows, unless one is a reweighting of the other.
        stride = 1 if self.reweighted else len(self) // 1000 + 1
        digest = hashlib.sha256(self.logL[::stride].tobytes())
        if self.log_prior_ratio is not None:
            digest.update(self.log_prior_ratio.tobytes())
        digest.update(f"{len(self)} {self.forbidden} {self.log_start}".encode())
        return digest.hexdigest()

    @cached_property
    def stream(self) -> int:
        """A number that tells runs apart, yet ignores a constant added to ln L."""
        logL = self.logL[self.logL > -np.inf]
        gaps = np.diff(logL[: logL.size // 2 : max(logL.size // 128, 1)])
        rough = np.diff(logL[logL.size // 4 :][:65])
        pattern = [*(np.diff(gaps) > 0).tolist(), *(np.diff(rough) > 0).tolist()]
        text = f"{logL.size} {pattern} {gaps.sum():.2e}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])

    def generator(self, rng: RNGLike = None) -> np.random.Generator:
        """Return this run's own random stream under `rng`; None stands for a fixed seed."""
        seed = np.random.default_rng(0 if rng is None else rng).integers(2**63)
        return np.random.default_rng([int(seed), self.stream])

    def tempered(self, beta: float) -> "Run":
        """Return the run with its likelihood raised to the power `beta`."""
        if not (np.ndim(beta) == 0 and 0 <= beta < np.inf):
            raise InputError(
                f"beta must be one finite number, at least 0, not {beta!r}; "
                "nsinfo.temperature_curve takes several"
            )
        if beta == 1:
            return self
        # Forbidden regions stay forbidden at beta = 0, as they are in the limit.
        logL = np.multiply(self.logL, beta, out=self.logL.copy(), where=self.logL > -np.inf)
        return replace(self, logL=logL, beta=self.beta * beta, reported_logZ=None)

    def take(self, rows: IntArray) -> "Run":
        """Return these rows as they are. Nested rows stop making sense when some are left out."""
        arrays = {name: array[rows] for name, array in self._row_arrays().items()}
        return replace(self, parameters=self.parameters.take(rows), **arrays)  # type: ignore[arg-type]

    def called(self, name: str) -> "Run":
        """Return the run under another name, keeping what has been computed from it."""
        renamed = copy.copy(self)
        object.__setattr__(renamed, "name", name)
        return renamed

    def noting(self, *findings: Finding) -> "Run":
        """Return the run with more findings."""
        return replace(self, findings=(*self.findings, *findings)) if findings else self

    def has(self, code: str) -> bool:
        """Say whether the run has a finding with this code."""
        return any(finding.code == code for finding in self.findings)

    def to_anesthetic(self) -> "Samples":
        """Return anesthetic's `NestedSamples` with the same live counts, or its `MCMCSamples`."""
        from nsinfo.run.export import to_anesthetic

        return to_anesthetic(self)

    def _row_arrays(self) -> dict[str, Array | IntArray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def __repr__(self) -> str:
        named = f" {self.name!r}" if self.name else ""
        return f"<Run{named}: {self.kind}, {len(self)} rows of {', '.join(self.names) or 'logL'}>"
