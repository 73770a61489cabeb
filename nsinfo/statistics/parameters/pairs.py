"""The information in two parameters together, and their mutual information."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nsinfo.base.estimate import Estimate
from nsinfo.base.types import Array, IntArray
from nsinfo.formulas.densities.unbounding import normal_scores
from nsinfo.formulas.marginals import copula
from nsinfo.formulas.marginals.mutual_information import (
    TRIAL_ROWS,
    Dependence,
    View,
    mutual_information,
    under_model,
)
from nsinfo.statistics.parameters.coordinates import (
    linked_clusters,
    prior_scores,
    prior_shares,
    unwrapped_ranks,
)
from nsinfo.statistics.parameters.derived import redundant
from nsinfo.statistics.parameters.joint_results import Pair
from nsinfo.statistics.parameters.measure import Ordered, against_flat
from nsinfo.statistics.parameters.remarks import Remarks
from nsinfo.statistics.parameters.study import Study

MIN_SAMPLES = 200
# Nats found at the finest scale that the samples resolve, beyond which more must lie below it.
_UNRESOLVED = 0.1
_MAY_BE_FUNCTION = 0.8
# What the rough model of a strong dependence adds to d, times √n: measured on curved posteriors.
_ROUGH_D = 5.5


@dataclass(eq=False)
class PairMaker:
    """Measures pairs, doing each parameter's part of the work once."""

    study: Study
    _views: dict[str, tuple[View, View] | None] = field(default_factory=dict)

    @cached_property
    def _trial(self) -> tuple[IntArray, Array]:
        return copula.representative_rows(self.study.noise.weights, TRIAL_ROWS)

    def pair(self, first: str, second: str, remarks: Remarks) -> Pair:
        """Return the figures of two different parameters, which do not depend on their order."""
        names = sorted((first, second), key=self.study.run.names.index)
        a, b = (self.study.marginals[name] for name in names)
        blank, subject = Pair((first, second)), f"({names[0]}, {names[1]})"
        if "fixed" in (a.verdict, b.verdict):
            fixed, other = (a, b) if a.verdict == "fixed" else (b, a)
            return replace(blank, D_KL=other.D_KL, d=other.d, mutual_information=fixed.D_KL)
        views = [self._view(name) for name in names]
        if views[0] is None or views[1] is None:
            remarks.add("low-ess", subject)
            return blank

        others = [*self._within_cut(names, views[0][1], views[1][1]), *self._by_level(names)]
        found = mutual_information(views[0], views[1], self.study.noise, self._trial[1], others)
        if parent := self._parent(names, found):
            remarks.add("same-parameter", subject)
            whole = self.study.marginals[parent]
            return replace(blank, D_KL=whole.D_KL, d=whole.d)
        unseen = None
        if found.last_gain > 0:
            # What finer cells would add is taken to be as large as what the finest did.
            normals = self.study.generator("pair", *names).standard_normal(self.study.n_draws)
            unseen = found.last_gain * normals
        if found.last_gain > _UNRESOLVED:
            remarks.add("fine-structure", subject)
        mutual = self.study.estimate(found.value + max(found.last_gain, 0), found.local, unseen)
        pair = replace(blank, mutual_information=mutual)
        if a.D_KL is None or b.D_KL is None:
            return pair
        if not self.joint_prior_known(names):
            remarks.add("joint-prior-unknown", subject)
            return pair
        own = Remarks()
        D_KL = a.D_KL + b.D_KL + mutual
        for share in prior_shares(self.study, names, own).values():
            D_KL = D_KL - share
        if own.subjects:
            remarks.add("gaussian-prior-copula", subject)
        d = self._dimensionality(names, found)
        return replace(pair, D_KL=D_KL - min(D_KL.value, 0.0), d=d, gaussian=bool(own.subjects))

    def joint_prior_known(self, names: list[str]) -> bool:
        """Say whether these parameters are sampled, or have their prior in the same samples."""
        priors = self.study.priors
        roots = [priors.references[name].leader or name for name in names]
        links = {priors.links_of(name) for name in names}
        together = len(links) == 1 and all(x and set(names) <= set(x.names) for x in links)
        return together or not self.study.derived & set(roots)

    def _parent(self, names: list[str], found: Dependence) -> str | None:
        """Return the one of the two that determines the other, if either does."""
        for parent, child in (names, names[::-1]):
            if (
                parent in self.study.priors.leaders[child]
                and self.study.columns[child].levels is None
            ):
                return parent
        if found.value > _MAY_BE_FUNCTION and self.study.derived & set(names):
            for parent, child in (names, names[::-1]):
                if self.study.columns[child].levels is None and redundant(
                    self.study.priors, [parent, child]
                ):
                    return parent
        return None

    def _within_cut(self, names: list[str], x: View, y: View) -> Iterator[Dependence]:
        """Yield the estimate that knows the prior's sharp edge, which no count would resolve."""
        for links, _ in linked_clusters(self.study, names):
            if region := links.outline(names[0], names[1]):
                first, second = (self.study.columns[name].values for name in names)
                weights = self.study.noise.weights
                unit = weights @ (y.values * (second - weights @ second))
                log_density = np.log(unit / region.chord(first))
                yield under_model(x, y, region.height(first, second), log_density, self.study.noise)

    def _by_level(self, names: list[str]) -> Iterator[Dependence]:
        """Yield the estimate from the other's ranks at each level of a discrete parameter."""
        study = self.study
        for name, other in (names, names[::-1]):
            levels, ordered = study.columns[name].levels, study.ordered(study.columns[other])
            if levels is None or levels.size * MIN_SAMPLES > 4 * ordered.n_eff:
                continue
            level = np.searchsorted(levels, study.columns[name].raw[ordered.rows]).clip(
                0, levels.size - 1
            )
            mass = np.bincount(level, ordered.weights)
            order = np.argsort(level, kind="stable")
            u = ((np.cumsum(mass) - mass)[level] + mass[level] * ordered.ranks)[order]
            row = Ordered(ordered.rows[order], u, ordered.weights[order], ordered.clumping)
            found = against_flat(u, (0.0, 1.0), row, study.noise)[0]
            # Ranks have less noise than was allowed for: none, if the levels do not overlap.
            noise = found.noise(study.noise.weights)
            yield Dependence(found.values[0], found.local, noise, max(noise, 0) / 4)

    def _view(self, name: str) -> tuple[View, View] | None:
        if name not in self._views:
            study = self.study
            drawable = study.marginals[name].make_curve is not None
            enough = drawable and study.ordered(study.columns[name]).n_eff >= MIN_SAMPLES
            self._views[name] = self._make_views(name) if enough else None
        return self._views[name]

    def _make_views(self, name: str) -> tuple[View, View]:
        column, noise = self.study.columns[name], self.study.noise
        ordered, ranks = self.study.ordered(column), unwrapped_ranks(self.study, name)
        scores = ordered.by_row(normal_scores(ranks), column.raw.size, 0.0)
        ranks = ordered.by_row(ranks, column.raw.size, 0.5)
        normal = View(
            scores, -(scores**2 + np.log(2 * np.pi)) / 2, 0.0, ranks, self._trial[0], ordered.n_eff
        )
        values = copula.standardised(
            np.clip(column.values, ordered.x[0], ordered.x[-1]), noise.weights
        )
        x = values[ordered.rows]
        own, _, _ = against_flat(x, (x[0] - 1e-9, x[-1] + 1e-9), ordered, noise)
        correction = own.values[0] - float(noise.weights @ own.local)
        plain = View(
            values,
            own.local,
            correction,
            ordered.by_row(ordered.ranks, column.raw.size, 0.5),
            self._trial[0],
            ordered.n_eff,
        )
        return normal, plain

    def _dimensionality(self, names: list[str], found: Dependence) -> Estimate:
        study, weights = self.study, self.study.noise.weights
        local, noise = found.local, 2 * found.noise
        for name in names:
            own = study.measured[name]
            local, noise = local + own.local, noise + 2 * own.noise(weights)
        n_eff = min(study.measured[name].n_eff for name in names)
        unsure = [
            _ROUGH_D / np.sqrt(n_eff) * np.expm1(-2 * max(found.value, 0)),
            2 * max(found.last_gain, 0),
            *(e[1].std() for name in names if (e := study.measured[name].prior_errors).size),
        ]
        for links, cluster in linked_clusters(study, names):
            prior, scores = links.flat_log_ratio(*cluster), prior_scores(study, cluster)
            if prior is None and (fits := links.mixture_log_ratios(cluster, scores)) is not None:
                prior = fits.mean(axis=0)
                each = 2 * np.square(local - fits - ((local - fits) @ weights)[:, None]) @ weights
                unsure += [each.std(ddof=1), 0.7 * fits.std(axis=1).mean()]
            elif prior is None:
                (x, y), rho = scores, links.correlation(cluster)[0, 1]
                prior = (2 * rho * x * y - rho**2 * (x * x + y * y)) / (2 - 2 * rho**2 + 1e-12)
            local = local - prior
        centred = local - weights @ local
        errors = study.generator("pair d", *names).normal(0, np.linalg.norm(unsure), study.n_draws)
        value = 2 * float(weights @ centred**2) - noise
        return study.estimate(value, 2 * centred * (centred + 2), errors)
