"""The combinations of parameters that the data constrain best."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from nsinfo.base.estimate import Estimate
from nsinfo.base.types import Array
from nsinfo.formulas.marginals.copula import representative_rows
from nsinfo.formulas.noise.row_noise import RowNoise
from nsinfo.statistics.parameters.column import Column
from nsinfo.statistics.parameters.coordinates import linked_clusters
from nsinfo.statistics.parameters.curve import is_logarithmic
from nsinfo.statistics.parameters.fitting import PriorColumn, fitted
from nsinfo.statistics.parameters.joint_results import Combination
from nsinfo.statistics.parameters.remarks import Remarks
from nsinfo.statistics.parameters.samples import Samples
from nsinfo.statistics.parameters.study import Study

_PRIOR_DRAWS = 40_000
# Terms that move a combination by less than this share of its posterior width are dropped.
_SLIGHT = 0.1


def best_combinations(
    study: Study, names: Sequence[str], log: Sequence[str] | None, remarks: Remarks
) -> list[Combination]:
    """Return the axes along which the posterior is narrowest beside the prior, best first.

    They solve C_posterior v = λ C_prior v. Each is then measured as a derived parameter.
    """
    references = study.priors.references
    logs = [is_logarithmic(references[n]) if log is None else n in log for n in names]
    terms = [f"ln {name}" if is_log else name for name, is_log in zip(names, logs, strict=True)]
    prior, prior_noise = _prior_rows(study, names)
    posterior = np.array([study.columns[name].values for name in names])
    for rows in (prior, posterior):
        rows[logs] = np.log(np.maximum(rows[logs], 1e-300))

    weights, units = study.noise.weights, np.ptp(prior, axis=1)
    # In these units no square overflows.
    prior, posterior = prior / units[:, None], posterior / units[:, None]

    centre = posterior @ weights
    covariance = np.atleast_2d(np.cov(posterior, aweights=weights, ddof=0))
    prior_covariance = np.atleast_2d(np.cov(prior, aweights=prior_noise.weights, ddof=0))
    scale = np.sqrt(np.diag(prior_covariance))
    scales = np.outer(scale, scale)
    ridge = 1e-12 * np.eye(len(names))
    variances, vectors = eigh(covariance / scales, prior_covariance / scales + ridge)
    # A direction with no width but rounding's is an identity among the columns.
    spreads = np.diag(covariance / scales) @ np.square(vectors)
    axes = vectors.T[variances > 1e-14 * spreads] / scale

    errors = (study.measured[name].prior_errors[0] for name in names)
    doubts = np.array([draws.std() if draws.size else 0.0 for draws in errors])

    found = []
    for number, axis in enumerate(axes):
        axis = _simplified(axis, covariance, scale)
        title = f"combination {number + 1}"
        if np.count_nonzero(axis) == 1:
            alone = study.marginals[names[int(axis.argmax())]]
            figures = alone.D_KL, alone.d
        else:
            samples = Samples((title,), (axis @ prior)[:, None], prior_noise)
            # The errors of estimated priors count as much as each adds to the sum's variance.
            parts = np.square(axis * scale)
            doubt = float(np.linalg.norm(doubts * parts) / parts.sum())
            figures = _measured(study, axis @ posterior, samples, doubt, remarks)
        unit = units[axis == 1][0]
        coefficients = {
            t: float(c) * (float(unit) / float(u))
            for t, c, u in zip(terms, axis, units, strict=True)
            if c
        }
        moments = float(unit * (axis @ centre)), float(unit * np.sqrt(axis @ covariance @ axis))
        found.append(Combination(coefficients, *moments, *figures))
    return sorted(found, key=lambda c: -c.D_KL.value if c.D_KL else np.inf)


def _measured(
    study: Study, values: Array, prior: Samples, doubt: float, remarks: Remarks
) -> tuple[Estimate | None, Estimate | None]:
    """Return the D_KL and d of a sum, given draws of its prior and a further error in that."""
    (title,) = prior.names
    rng = study.generator(title)
    column = Column.of(title, values, study.noise.weights, rng)
    if (own := PriorColumn.of(prior, column, rng)) is None:
        return None, None
    found, _ = study.measure(column, fitted(column, own, [], rng, True), own, remarks)
    return found.D_KL and found.D_KL + Estimate(0, rng.normal(0, doubt, study.n_draws)), found.d


def _simplified(axis: Array, covariance: Array, prior_spread: Array) -> Array:
    """Return an axis without its slight terms, and with 1 for the term that matters most."""
    effect = np.abs(axis) * np.sqrt(np.diag(covariance)) / np.sqrt(axis @ covariance @ axis)
    reach = np.abs(axis) * prior_spread
    kept = (effect > _SLIGHT) | (reach > 0.3 * reach.max())
    return np.asarray(np.where(kept, axis, 0) / axis[np.argmax(effect * kept)])


def _prior_rows(study: Study, names: Sequence[str]) -> tuple[Array, RowNoise]:
    """Return draws of the joint prior: of its marginals, tied by a cut or by its samples."""
    rng = study.generator("prior draws")
    levels = (np.arange(_PRIOR_DRAWS) + 0.5) / _PRIOR_DRAWS
    quantiles = {name: rng.permutation(levels) for name in names}
    n_eff, references = float(_PRIOR_DRAWS), study.priors.references
    cut: dict[str, Array] = {}
    for links, cluster in linked_clusters(study, names):
        if len(cluster) == 2 and (region := links.outline(*cluster)):
            cut |= dict(zip(cluster, region.point(*(quantiles[n] for n in cluster)), strict=True))
            continue
        rows = rng.choice(links.weights.size, _PRIOR_DRAWS, p=links.weights)
        quantiles |= {name: links.ranks[links.names.index(name), rows] for name in cluster}
        n_eff = min(n_eff, links.n_eff)
    values = np.array([cut.get(name, references[name].quantile(quantiles[name])) for name in names])
    kept, weights = representative_rows(np.full(_PRIOR_DRAWS, 1 / _PRIOR_DRAWS), int(n_eff))
    return values[:, kept], RowNoise.of(weights)
