"""The information that parameters hold together, under a Gaussian copula."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nsinfo.base.estimate import Estimate
from nsinfo.base.types import Array
from nsinfo.formulas.marginals import copula
from nsinfo.statistics.parameters.coordinates import (
    linked_clusters,
    prior_scores,
    prior_shares,
    unwrapped_ranks,
)
from nsinfo.statistics.parameters.pairs import PairMaker
from nsinfo.statistics.parameters.remarks import Remarks
from nsinfo.statistics.parameters.study import Study

# Correlations need this many effective samples for each parameter.
_SAMPLES_EACH = 10
# The share of a degeneracy's variance that may be noise in the scores.
_BLURRED = 0.3


@dataclass(frozen=True, eq=False)
class Together:
    """Parameters of a study that all have marginals, and of which none determines another."""

    maker: PairMaker
    names: Sequence[str]
    remarks: Remarks

    @property
    def study(self) -> Study:
        """The run's marginals."""
        return self.maker.study

    @property
    def resolved(self) -> bool:
        """Whether there are enough samples for this many correlations."""
        n_eff = np.median([self.study.measured[name].n_eff for name in self.names])
        return bool(n_eff >= _SAMPLES_EACH * len(self.names))

    @cached_property
    def _scores_and_noise(self) -> tuple[Array, Array]:
        study = self.study
        scores, noise = np.zeros((len(self.names), study.noise.weights.size)), []
        for row, name in zip(scores, self.names, strict=True):
            ordered, n_eff = study.ordered(study.columns[name]), study.marginals[name].n_eff or 1
            ranks = unwrapped_ranks(study, name, spread=False)
            row[ordered.rows], steady = copula.steadied(ranks, ordered.x, ordered.weights, n_eff)
            noise.append(0.0 if steady else 2 / n_eff)
        return scores, np.array(noise)

    @property
    def scores(self) -> Array:
        """The posterior's normal scores, parameters × rows."""
        return self._scores_and_noise[0]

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
        for (first, second), excess in self._beyond_gaussian().items():
            prior[first], prior[second] = prior[first] - excess / 2, prior[second] - excess / 2
        return {
            name: D_KL + extra[name] - prior.get(name, 0.0)
            for name, D_KL in shares.items()
            if D_KL is not None
        }

    def _beyond_gaussian(self) -> dict[tuple[str, str], Estimate]:
        """Return what the copula misses of each pair whose prior is not Gaussian.

        The prior's dependence is taken off in full there, so the posterior's must be counted so.
        """
        missed = {}
        for links, (first, second, *more) in linked_clusters(self.study, self.names):
            if more or links.is_gaussian(first, second):
                continue
            if mutual := self.maker.pair(first, second, Remarks()).mutual_information:
                i, j = self.names.index(first), self.names.index(second)
                (x, y), rho = self.scores[[i, j]], self.correlation[i, j]
                influence = (rho * x * y - rho**2 * (x * x + y * y) / 2) / (1 - rho**2)
                missed[first, second] = mutual - self.study.estimate(
                    -np.log1p(-(rho**2)) / 2, influence
                )
        return missed

    def _posterior_shares(self) -> dict[str, Estimate]:
        study, noise = self.study, self.study.noise
        values, gradients, unsure = copula.correlation_shares(self.correlation)
        blurred = self._scores_and_noise[1] * np.diag(
            np.linalg.pinv(self.correlation, hermitian=True)
        )
        if blurred.sum() > _BLURRED:
            self.remarks.add(
                "fine-structure", *np.array(self.names)[blurred > blurred.max() / 4].tolist()
            )
        blocks = noise.product_sums(self.scores, self.correlation)
        sketches = blocks.reshape(len(blocks), -1) @ gradients.reshape(len(values), -1).T
        stretch = self._stretch(blocks)
        draws = stretch * study.normals @ sketches
        draws += study.generator("orders").standard_normal((study.n_draws, len(unsure))) @ unsure
        chance = stretch**2 * copula.chance_shares(self.correlation, blocks)
        # What chance adds scatters like a χ², even where the correlations seen are zero.
        draws += study.generator("chance").normal(size=draws.shape) * (
            2 * chance / np.sqrt(chance.size - 1)
        )
        values = values - chance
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
