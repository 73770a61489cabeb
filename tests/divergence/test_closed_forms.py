import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nsinfo import InputError
from nsinfo.divergence import cross_entropy, entropy, gaussian, kl, mutual_information

counts = st.integers(1, 1000)
pairs = st.lists(st.tuples(counts | st.just(0), counts), min_size=1, max_size=8).map(
    lambda rows: np.array([(1, 1), *rows], dtype=float).T
)
seeds = st.integers(0, 2**31)


def random_normals(n, rng):
    roots = rng.standard_normal((2, n, n + 3))
    return [part for root in roots for part in (rng.standard_normal(n), root @ root.T)]


@given(pairs)
def test_kl_is_positive_unless_equal_and_is_cross_entropy_less_entropy(pair):
    p, q = pair
    assert (kl(p, q) > 0) == (p != q).any()
    assert kl(p, 3 * p) == pytest.approx(0, abs=1e-15)
    assert kl(p, q) == pytest.approx(cross_entropy(p, q) - entropy(p), abs=1e-12)
    assert kl(p, q, units="bits") == pytest.approx(stats.entropy(p, q, base=2), abs=1e-12)


@given(pairs, pairs, seeds)
def test_kl_adds_over_independent_parts_and_ignores_relabelling(one, other, seed):
    p, q = (np.outer(a, b) for a, b in zip(one, other, strict=True))
    order = np.random.default_rng(seed).permutation(p.size)
    assert kl(p, q) == pytest.approx(kl(*one) + kl(*other), abs=1e-12)
    assert kl(p.ravel()[order], q.ravel()[order]) == pytest.approx(kl(p, q), abs=1e-12)
    assert mutual_information(p) == pytest.approx(0, abs=1e-12)


@given(seeds)
def test_mutual_information_is_the_kl_from_the_product_of_marginals(seed):
    joint = np.random.default_rng(seed).poisson(2, (3, 4)) + np.eye(3, 4)
    assert mutual_information(joint) == pytest.approx(
        kl(joint, np.outer(joint.sum(1), joint.sum(0)))
    )


@given(st.integers(1, 5), seeds)
def test_gaussian_kl_is_positive_additive_and_affine_invariant(n, seed):
    rng = np.random.default_rng(seed)
    mean_p, cov_p, mean_q, cov_q = parts = random_normals(n, rng)
    found = gaussian(*parts)
    assert found.D_KL > 0 == pytest.approx(gaussian(mean_p, cov_p, mean_p, cov_p).D_KL, abs=1e-20)
    a = np.linalg.qr(rng.standard_normal((n, n)))[0] * 10 ** rng.uniform(-9, 9, (n, 1))
    moved = gaussian(a @ mean_p, a @ cov_p @ a.T, a @ mean_q, a @ cov_q @ a.T)
    assert (moved.D_KL, moved.d) == pytest.approx((found.D_KL, found.d))
    twice = gaussian(*(np.tile(x, 2) if x.ndim == 1 else np.kron(np.eye(2), x) for x in parts))
    assert (twice.D_KL, twice.d) == pytest.approx((2 * found.D_KL, 2 * found.d))


def test_gaussian_matches_the_moments_of_the_log_ratio():
    parts = random_normals(3, rng := np.random.default_rng(0))
    p, q = stats.multivariate_normal(*parts[:2]), stats.multivariate_normal(*parts[2:])
    x = p.rvs(400_000, random_state=rng)
    log_ratio, found = p.logpdf(x) - q.logpdf(x), gaussian(*parts)
    assert pytest.approx(log_ratio.mean(), abs=4 * stats.sem(log_ratio)) == found.D_KL
    squares = 2 * np.square(log_ratio - found.D_KL)
    assert found.d == pytest.approx(squares.mean(), abs=4 * stats.sem(squares))
    assert kl(p, q) == float(found) == pytest.approx(cross_entropy(p, q) - entropy(p))
    bits = gaussian(*parts, units="bits")
    assert (bits.D_KL * np.log(2), bits.d) == pytest.approx((found.D_KL, found.d))
    assert json.loads(json.dumps(bits.to_dict()))["units"] == "bits"


def test_zeros_and_extreme_scales():
    assert kl([1, 1], [1, 0]) == cross_entropy([1, 1], [1, 0]) == np.inf
    assert kl([1, 0], [1, 0]) == entropy([0, 3]) == 0
    assert entropy([1e308, 1e308], units="bits") == entropy([5e-324, 5e-324], units="bits") == 1


def test_tallies_are_matched_by_label():
    p, q = "bba", "acab"
    expected = kl([1, 2, 0], [2, 1, 1])
    assert kl(Counter(p), Counter(q)) == pytest.approx(expected)
    assert kl(*(pd.Series([*text]).value_counts() for text in (p, q))) == pytest.approx(expected)


GAPPED = stats.rv_histogram(([1, 0, 1], [0, 1, 2, 3]))
LISTED = stats.rv_discrete(values=([0, 2], [0.5, 0.5]))


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (stats.norm(1, 2), stats.norm(), 2 - np.log(2)),
        (stats.lognorm(2, scale=np.e), stats.lognorm(1), 2 - np.log(2)),
        (stats.norm(1e6, 1e-3), stats.norm(0, 1e7), np.log(1e10) - 0.495),
        (stats.cauchy(), stats.cauchy(1, 2), np.log(10 / 8)),
        (stats.t(3), stats.norm(), np.log(2 * np.pi) / 2 + 1.5 - stats.t(3).entropy()),
        (stats.gamma(0.1), stats.expon(), 0.1 - stats.gamma(0.1).entropy()),
        (stats.uniform(0.1, 0.2), stats.uniform(0, 0.3), np.log(1.5)),
        (GAPPED, stats.uniform(0, 3), np.log(1.5)),
        (stats.poisson(3), stats.poisson(5), 3 * np.log(0.6) + 2),
        (stats.binom(9, 0.5), stats.binom(9, 0.1), 9 * np.log(5 / 3)),
        (LISTED, stats.binom(2, 0.5), np.log(2)),
        (stats.binom(2, 0.5), LISTED, np.inf),
        (stats.norm(), stats.uniform(-50, 100), np.inf),
        (stats.uniform(0, 3), GAPPED, np.inf),
        (stats.poisson(3), stats.binom(1000, 0.003), np.inf),
        (stats.cauchy(), stats.norm(), np.inf),
    ],
)
def test_scipy_distributions(p, q, expected):
    assert kl(p, q) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kl([0.5, -0.1], [1, 1]), "negative"),
        (lambda: kl([1, 1], [1, 1, 1]), "shape"),
        (lambda: kl([1, 1], [[1], [1]]), "shape"),
        (lambda: kl(pd.Series([1, np.nan]), pd.Series([1, 1])), "NaN"),
        (lambda: kl({"a": 1}, [1]), "names its outcomes"),
        (lambda: kl("chains/a", "chains/b"), "between"),
        (lambda: entropy([0, 0]), "zero everywhere"),
        (lambda: entropy([]), "empty"),
        (lambda: entropy(0.3), "one number"),
        (lambda: entropy([1, 1], units="bans"), "units"),
        (lambda: mutual_information([1, 2]), "table"),
        (lambda: kl(stats.norm(), [1, 1]), "two arrays"),
        (lambda: kl(stats.norm(), stats.poisson(1)), "discrete"),
        (lambda: kl(stats.norm(0, -1), stats.norm()), "valid arguments"),
        (lambda: kl(stats.gamma, stats.norm()), "valid arguments"),
        (lambda: kl(stats.norm(1000, 1), stats.laplace()), "underflows"),
        (lambda: gaussian([0, 0], [[1, 2], [2, 1]], [0, 0], [1, 1]), "cov_p is not positive"),
        (lambda: gaussian([0, 0], [1, 1], [0, 0], [[1, 1], [1, 1]]), "cov_q is not positive"),
        (lambda: gaussian(0, -1, 0, 1), "not positive"),
        (lambda: gaussian([0, 0], [[1, 0], [0.5, 1]], [0, 0], [1, 1]), "symmetric"),
        (lambda: gaussian([0, 0], np.eye(3), [0, 0], [1, 1]), "shape"),
        (lambda: gaussian([0, 0], [1, 1], [0], [1, 1]), "mean_q"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_entropies_on_which_scipy_gives_up():
    assert entropy(stats.poisson(1e6)) == pytest.approx(np.log(2e6 * np.pi * np.e) / 2, abs=1e-6)
    assert entropy(stats.truncnorm(0, np.inf)) == pytest.approx(stats.halfnorm().entropy())
    singular = stats.beta(3, 0.3)
    assert kl(singular, stats.uniform()) == pytest.approx(-singular.entropy())


def test_labelled_normals_are_matched_by_name():
    mean = pd.Series({"H0": 70, "Om": 0.3})
    cov = pd.DataFrame([[1, 0.005], [0.005, 1e-4]], mean.index, mean.index)
    assert pytest.approx(0) == gaussian(mean, cov, mean[::-1], cov.iloc[::-1, ::-1]).D_KL
    with pytest.raises(InputError, match="must name exactly"):
        gaussian(mean, cov, mean.rename({"H0": "h"}), cov)
