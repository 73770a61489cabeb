"""The posterior's rows in the coordinates that joint figures need, and the prior's part in them."""

from collections.abc import Sequence

import numpy as np

from nsinfo.base.estimate import Estimate
from nsinfo.base.types import Array
from nsinfo.formulas.densities.unbounding import normal_scores
from nsinfo.formulas.marginals import copula
from nsinfo.statistics.parameters.prior_links import Links
from nsinfo.statistics.parameters.remarks import Remarks
from nsinfo.statistics.parameters.study import Study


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
    return normal_scores(np.array(masses))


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
