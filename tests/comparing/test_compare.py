import json

import numpy as np
import pytest

import nsinfo
from nsinfo.statistics.comparison import jeffreys
from tests.exact import assert_totals, assert_within, codes, gaussian_chain, gaussian_in_box

# The extra parameter is 3 sigma from its fixed value, in a prior 20 sigma wide.
SIMPLE = gaussian_in_box(0, 1, [(-10, 10)], peak=-4.5)
EXTENDED = gaussian_in_box([0, 3], np.eye(2), [(-10, 10)] * 2, seed=1)
MODELS = {"simple": SIMPLE.run(names=["a"]), "extended": EXTENDED.run(names=["a", "b"])}
PENALTY = np.log(20) - np.log(2 * np.pi * np.e) / 2


def test_bayes_factor_splits_into_fit_and_penalty():
    c = nsinfo.compare(MODELS)
    model, logB = c["extended"], 4 - PENALTY
    exact = {"logB": logB, "delta_logL_P": 4, "delta_D_KL": PENALTY, "delta_d": 1, "delta_chi2": -9}
    assert_totals(model, exact | {"probability": 1 / (1 + np.exp(-logB))})
    assert np.array_equal(model.logB.draws, model.delta_logL_P.draws - model.delta_D_KL.draws)
    assert (c["simple"].logB.value, c["simple"].logB.error) == (0, 0)
    assert list(c) == ["simple", "extended"] and c.findings == ()
    assert c.to_frame().loc["extended", "logB_error"] == model.logB.error
    assert nsinfo.compare(MODELS, reference="extended")["simple"].logB.value == -model.logB.value


def test_prior_odds_change_only_the_probabilities():
    even, odds = nsinfo.compare(MODELS), nsinfo.compare(MODELS, prior_odds={"extended": 0.1})
    assert odds["extended"].logB.value == even["extended"].logB.value
    ratio = odds["extended"].probability / odds["simple"].probability
    assert ratio.value == pytest.approx(0.1 * np.exp(even["extended"].logB.value))


def test_runs_that_differ_by_a_constant_have_independent_errors():
    moved = nsinfo.from_arrays(SIMPLE.samples, SIMPLE.logL - 2000, nlive=MODELS["simple"].nlive)
    c = nsinfo.compare([MODELS["simple"], moved])
    assert c["model 2"].probability.value == 0 and c["model 2"].verdict == "strong, against"
    assert c["model 2"].logB.error == pytest.approx(
        2**0.5 * c["model 1"].summary.logZ.error, rel=0.1
    )


@pytest.mark.parametrize(
    ("logB", "error", "words"),
    [(0.3, 0.2, "inconclusive"), (-1.1, 0.2, "inconclusive to weak"), (3, 0.2, "moderate")],
)
def test_jeffreys_scale(logB, error, words):
    assert jeffreys(nsinfo.Estimate(logB, logB + error * np.array([-1, 0, 1]))) == words


def test_a_chain_gives_the_fit_but_no_bayes_factor():
    chain = nsinfo.from_arrays(*gaussian_chain(2, 9000), weights=np.ones(9000))
    c = nsinfo.compare({"simple": MODELS["simple"], "chain": chain})
    assert c["chain"].logB is None and c["simple"].probability is None
    assert_within(c["chain"].delta_logL_P, 4)
    assert "no Bayes factor" in c.reading


def test_findings():
    wide = gaussian_in_box([0, 3], np.eye(2), [(-20, 20)] * 2, peak=-10).run(names=["a", "b"])
    found = codes(nsinfo.compare({"simple": MODELS["simple"], "wide": wide}))
    assert found == {"prior-mismatch", "worse-extended-fit"}


@pytest.mark.parametrize(
    ("models", "options", "cause"),
    [
        (MODELS, {"reference": "other"}, "simple, extended"),
        (MODELS, {"prior_odds": {"simple": 0}}, "positive"),
        ({"a": MODELS["simple"]}, {}, "two or more"),
        ({**MODELS, "again": MODELS["simple"]}, {}, "same run"),
        ({**MODELS, "hot": MODELS["simple"].tempered(0.5)}, {}, "beta"),
    ],
)
def test_refusals(models, options, cause):
    with pytest.raises(nsinfo.InputError, match=cause):
        nsinfo.compare(models, **options)


def test_command(cli, tmp_path):
    first = SIMPLE.write_polychord(tmp_path / "nlive=500" / "simple")
    second = EXTENDED.write_polychord(tmp_path / "extended")
    found = json.loads(cli("compare", first, f"w={second}", "--odds", "w", 2, "--json").stdout)
    assert found["reference"] == "simple" and found["prior_odds"] == {"simple": 1, "w": 2}
    assert found["models"]["w"]["logB"]["value"] == pytest.approx(4 - PENALTY, abs=0.4)
    assert r"\toprule" in cli("compare", first, second, "--format", "latex").stdout
    assert cli("compare", f"a={first}", f"a={second}").exit_code == 1


def test_reference_bayes_factors(shared, truth):
    for data, exact in truth["model_comparison_vs_lcdm"].items():
        stem = data.replace("+", "_")
        c = nsinfo.compare({m: shared / f"cosmology/runs/{m}_{stem}.npz" for m in ("lcdm", "w0wa")})
        exact = exact["w0wa"]
        known = {key: exact[key] for key in ("delta_logL_P", "delta_D_KL", "delta_d")}
        assert_totals(c["w0wa"], known | {"logB": exact["lnB"]}, n_errors=3)
        assert_within(c["w0wa"].delta_chi2, exact["delta_chi2_min"])
