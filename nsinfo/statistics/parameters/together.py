"""The information that parameters hold together, under a Gaussian copula."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nsinfo.base.estimate import Estimate
from nsinfo.base.types import Array
from nsinfo.formulas import copula
from nsinfo.statistics.parameters.prior_links import Links
from nsinfo.statistics.parameters.remarks import Remarks
from nsinfo.statistics.parameters.study import Study

# Correlations need this many effective samples for each parameter.
_SAMPLES_EACH = 10


@dataclass(frozen=True, eq=False)
class Together:
    """Parameters of a study that all have marginals, and of which none determines another."""

    study: Study
    names: Sequence[str]
    remarks: Remarks

    @property
    def resolved(self) -> bool:
        """Whether there are enough samples for this many correlations."""
        n_eff = np.median([self.study.measured[name].n_eff for name in self.names])
        return bool(n_eff >= _SAMPLES_EACH * len(self.names))

    @cached_property
    def scores(self) -> Array:
        """The posterior's normal scores, parameters × rows."""
        study = self.study
        scores = np.zeros((len(self.names), study.noise.weights.size))
        for row, name in zip(scores, self.names, strict=True):
            ordered = study.ordered(study.columns[name])
            in_order = copula.normal_scores(unwrapped_ranks(study, name, spread=False))
            row[ordered.rows] = copula.standardised(in_order, ordered.weights)
        return scores

    @cached_property
    def correlation(self) -> Array:
        """The correlation of `scores`."""
        weighted = self.scores * np.sqrt(self.study.noise.weights)
        correlation = weighted @ weighted.T
        np.fill_diagonal(correlation, 1)
        return np.asarray(correlation)

    def shares(self) -> dict[str, Estimate]:
        """Return each one's D_KL, plus its share of what the data added to their correlations."""
        shares = {name: self.study.marginals[name].D_KL for name in self.names}
        extra = dict.fromkeys(self.names, 0.0) if len(self.names) == 1 else self._posterior_shares()
        prior = prior_shares(self.study, self.names, self.remarks)
        return {
            name: D_KL + extra[name] - prior.get(name, 0.0)
            for name, D_KL in shares.items()
            if D_KL is not None
        }

    def _posterior_shares(self) -> dict[str, Estimate]:
        study, noise = self.study, self.study.noise
        values, gradients, unsure = copula.correlation_shares(self.correlation)
        blocks = noise.product_sums(self.scores, self.correlation)
        # To first order the variances are held at 1, so their noise is taken out of each product.
        variances = np.einsum("bii->bi", blocks)
        blocks = blocks - self.correlation * (variances[:, :, None] + variances[:, None, :]) / 2
        sketches = blocks.reshape(len(blocks), -1) @ gradients.reshape(len(values), -1).T
        stretch = self._stretch(blocks)
        draws = stretch * study.normals @ sketches
        draws += study.generator("orders").standard_normal((study.n_draws, len(unsure))) @ unsure
        values = values - stretch**2 * copula.chance_shares(self.correlation, blocks)
        return {n: Estimate(v, v + d) for n, v, d in zip(self.names, values, draws.T, strict=True)}

    def _stretch(self, blocks: Array) -> float:
        """Return the factor by which a chain's memory between blocks raises these errors."""
        size = len(self.names)
        series = blocks[:, np.arange(size), np.arange(size) - 1].T
        stretched = np.array([self.study.noise.stretched(sums) for sums in series])
        return float(np.linalg.norm(stretched) / (np.linalg.norm(series) or 1.0)) or 1.0

    def dimensionality(self) -> Estimate:
        """Return the sum of their d, corrected as a Gaussian's would be for their correlation."""
        weights, scores = self.study.noise.weights, prior_scores(self.study, self.names)
        mean = scores @ weights
        spread = np.sqrt(np.square(scores - mean[:, None]) @ weights)
        prior = np.eye(len(self.names))
        for links, cluster in linked_clusters(self.study, self.names):
            if len(cluster) > 2 or links.flat_log_ratio(*cluster) is None:
                rows = [self.names.index(name) for name in cluster]
                prior[np.ix_(rows, rows)] = links.correlation(cluster)
        apart = copula.gaussian_dimensionality(mean, np.diag(spread**2), np.eye(mean.size))
        joint = copula.gaussian_dimensionality(
            mean, self.correlation * np.outer(spread, spread), prior
        )
        each = [self.study.marginals[name].d for name in self.names]
        total = sum(
            (d for d in each if d),
            Estimate(joint - apart, np.full(self.study.n_draws, joint - apart)),
        )
        return total - min(total.value, 0.0)


def unwrapped_ranks(study: Study, name: str, spread: bool = True) -> Array:
    """Return posterior quantiles in order of value; with `spread` off, those of each level.

    For a peak that straddles the ends of an angle, they start in the gap beyond it.
    """
    column, reference = study.columns[name], study.priors.references.get(name)
    ordered = study.ordered(column)
    if column.levels is not None and not spread:
        return copula.mid_ranks(
            column.raw[ordered.rows], ordered.weights, np.arange(ordered.x.size)
        )
    if reference is None or column.levels is not None:
        return ordered.ranks
    u = reference.below(ordered.quantile(np.arange(1, 20) / 20))
    gaps = np.diff(u, prepend=0, append=1)
    both_ends = max(gaps[0], gaps[-1]) < 4 * gaps.min()
    widest = int(gaps.argmax())
    if not (gaps[widest] > 0.15 and 0 < widest < 19 and (reference.periodic or both_ends)):
        return ordered.ranks
    cut = reference.quantile(np.array([u[widest] - gaps[widest] / 2]))
    after = min(int(np.searchsorted(ordered.x, cut[0])), ordered.x.size - 1)
    return np.asarray((ordered.ranks - ordered.ranks[after] + ordered.weights[after] / 2) % 1)


def prior_scores(study: Study, names: Sequence[str]) -> Array:
    """Return the posterior's rows as normal scores of the prior, parameters × rows."""
    masses = [study.priors.references[name].below(study.columns[name].values) for name in names]
    return copula.normal_scores(np.array(masses))


def linked_clusters(study: Study, names: Sequence[str]) -> list[tuple[Links, list[str]]]:
    """Return the sets of these parameters that the prior links, with the samples that show it."""
    members: dict[Links, list[str]] = {}
    for name in names:
        if links := study.priors.links_of(name):
            members.setdefault(links, []).append(name)
    return [
        (links, cluster) for links, group in members.items() for cluster in links.clusters(group)
    ]


def prior_shares(study: Study, names: Sequence[str], remarks: Remarks) -> dict[str, Estimate]:
    """Return each linked parameter's share of the dependence that the prior already had."""
    shares: dict[str, Estimate] = {}
    for links, cluster in linked_clusters(study, names):
        rng = study.generator("links", *sorted(cluster))
        values, unsure, gaussian = links.expected(cluster, prior_scores(study, cluster), rng)
        draws = values + rng.standard_normal((study.n_draws, len(unsure))) @ unsure
        shares |= {n: Estimate(v, d) for n, v, d in zip(cluster, values, draws.T, strict=True)}
        if gaussian:
            remarks.add("gaussian-prior-copula", *cluster)
    return shares
