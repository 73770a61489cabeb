"""The information in correlations under a Gaussian copula, and its fair division."""

import math
from itertools import permutations

import numpy as np

from nsinfo.base.types import Array, IntArray
from nsinfo.formulas.densities.mixture import Mixture
from nsinfo.formulas.densities.unbounding import normal_scores

_ALL_ORDERS_UP_TO = 6
_ALL_SUBSETS_UP_TO = 12
_ORDER_BUDGET = 2e7
_FIRST_ORDERS = 12
_PRECISION = 1e-3
# n times the mean square gap between Gaussian samples and their scores is seldom above this.
_GAUSSIAN = 9.0
_RIDGE = 1e-12
_TRIAL_ROWS = 5000


def mid_ranks(values: Array, weights: Array, order: IntArray) -> Array:
    """Return the mass below each row plus half that at its value. `order` sorts the values."""
    ordered, mass = values[order], weights[order]
    ranks = np.cumsum(mass) - mass / 2
    if not (fresh := np.append(True, ordered[1:] != ordered[:-1])).all():
        at_value = np.add.reduceat(mass, np.flatnonzero(fresh))
        ranks = (np.cumsum(at_value) - at_value / 2)[np.cumsum(fresh) - 1]
    out = np.full(values.size, 0.5)
    out[order] = ranks
    return out


def standardised(columns: Array, weights: Array) -> Array:
    """Return `columns`, P × rows, with zero mean and unit variance unless they are constant."""
    centred = columns - (columns @ weights)[..., None]
    # Scaled first, because the squares of a mass in grams can overflow.
    centred /= np.maximum(np.abs(centred).max(axis=-1, keepdims=True), 1e-300)
    spread = np.sqrt(np.square(centred) @ weights)
    centred /= np.where(spread > 0, spread, 1)[..., None]
    return centred


def steadied(ranks: Array, values: Array, weights: Array, n_eff: float) -> tuple[Array, bool]:
    """Return standardised normal scores: a plain function of the sorted `values`, if one fits.

    Scores made from ranks are noisy by about √(2/n), which would hide any thinner degeneracy.
    The second item says whether one did fit.
    """
    few = slice(None, None, ranks.size // _TRIAL_ROWS + 1)
    share = weights[few] / weights[few].sum()
    scores = standardised(normal_scores(ranks[few]), share)
    for transform in (np.positive, np.log)[: 1 + (values[0] > 0)]:
        plain = standardised(transform(values[few]), share)
        if 2 - 2 * share @ (plain * scores) < _GAUSSIAN / n_eff:
            return standardised(transform(values), weights), True
    return standardised(normal_scores(ranks), weights), False


def representative_rows(weights: Array, count: int) -> tuple[IntArray, Array]:
    """Return at most `count` rows that stand for them all, and their weights."""
    picks = np.diff(np.floor(np.cumsum(weights) * count + 0.5), prepend=0)
    rows = np.flatnonzero(picks)
    kept = np.maximum(weights[rows], 1 / count)
    return rows, kept / kept.sum()


def orders(size: int, most: int = 500) -> IntArray:
    """Return every order of `size` things, or a fixed sample followed by its reversals."""
    if size <= _ALL_ORDERS_UP_TO:
        return np.array(list(permutations(range(size))))
    count = int(np.clip(_ORDER_BUDGET / size**3 / 2, 8, most))
    sample = np.random.default_rng(0).permuted(np.tile(np.arange(size), (count, 1)), axis=1)
    return np.vstack([sample, sample[:, ::-1]])


def innovations(correlation: Array, order: IntArray) -> Array:
    """Return, as orders × P × P, the unit-variance residual of each variable given those before.

    Row k of each holds the residual's coefficients, so its element k is 1/σ of the residual.
    """
    permuted = correlation[order[:, :, None], order[:, None, :]]
    rows = np.linalg.inv(np.linalg.cholesky(permuted + _RIDGE * np.eye(len(correlation))))
    back = np.argsort(order, axis=1)
    return np.asarray(
        rows[np.arange(len(order))[:, None, None], back[:, :, None], back[:, None, :]]
    )


def correlation_shares(correlation: Array) -> tuple[Array, Array, Array]:
    """Return the Shapley values of −½ ln det R, their gradients in R, and their own error.

    The error, from trying only some orders, is a matrix that turns unit normals into draws.

    >>> correlation_shares(np.array([[1, 0.8], [0.8, 1]]))[0].round(4).tolist()
    [0.2554, 0.2554]
    """
    size = len(correlation)
    for order in (orders(size, _FIRST_ORDERS), orders(size)):
        rows = innovations(correlation, order)
        gains = np.log(np.einsum("okk->ok", rows))
        paired = gains.reshape(2, -1, size).mean(axis=0) if size > 1 else gains
        if paired.std(axis=0).max() < _PRECISION * np.sqrt(len(paired)):
            break
    by_variable = rows.transpose(1, 0, 2)
    gradients = -0.5 * by_variable.transpose(0, 2, 1) @ by_variable / len(rows)
    gradients[(np.arange(size),) * 3] += 0.5
    if size <= _ALL_SUBSETS_UP_TO:
        return _exact_shares(correlation), gradients, np.zeros((0, size))
    return paired.mean(axis=0), gradients, (paired - paired.mean(axis=0)) / len(paired)


def _exact_shares(correlation: Array) -> Array:
    size = len(correlation)
    subsets, bits = np.arange(2**size), 1 << np.arange(size)
    inside = (subsets[:, None] & bits) > 0
    blocks = np.where(inside[:, :, None] & inside[:, None, :], correlation, np.eye(size))
    worth = -0.5 * np.linalg.slogdet(blocks + _RIDGE * np.eye(size))[1]
    chance = np.array([*(1 / (size * math.comb(size - 1, k)) for k in range(size)), 0.0])
    return np.asarray(
        chance[inside.sum(axis=1)] @ (worth[subsets[:, None] | bits] - worth[:, None])
    )


def chance_shares(correlation: Array, errors: Array) -> Array:
    """Return what noise adds to each share, from independent parts of the error of R."""
    values, vectors = np.linalg.eigh(correlation)
    whiten = (vectors / np.sqrt(np.maximum(values, _RIDGE))) @ vectors.T
    variance = np.square(whiten @ errors @ whiten).sum(axis=0)
    np.fill_diagonal(variance, 0)
    return np.asarray(variance.sum(axis=1) / 4)


def expected_copula_shares(correlation: Array, moments: Array) -> Array:
    """Return the Shapley values of the mean log density of a Gaussian copula.

    The mean is over any distribution whose normal scores have the second moments `moments`.
    """
    rows = innovations(correlation, orders(len(correlation)))
    squares = ((rows @ moments) * rows).sum(axis=2)
    gains = np.log(np.einsum("okk->ok", rows)) - (squares - np.diag(moments)) / 2
    return np.asarray(gains.mean(axis=0))


def mixture_log_copula(mixture: Mixture, points: Array) -> Array:
    """Return ln(a mixture's density / the product of its marginals) at rows × P `points`."""
    widths = np.linalg.norm(mixture.roots, axis=2)
    marginals = [
        Mixture(mixture.shares, mixture.means[:, [i]], widths[:, i, None, None]).logpdf(x[:, None])
        for i, x in enumerate(points.T)
    ]
    return np.asarray(mixture.logpdf(points) - np.sum(marginals, axis=0))


def gaussian_dimensionality(mean: Array, covariance: Array, prior: Array) -> float:
    """Return d of a Gaussian posterior under a centred Gaussian prior of covariance `prior`."""
    precision = np.linalg.inv(prior + _RIDGE * np.eye(mean.size))
    gained, pull = np.eye(mean.size) - precision @ covariance, precision @ mean
    return float(np.trace(gained @ gained) + 2 * pull @ covariance @ pull)
