"""Files of nested runs give the values and the errors of the run that they were written from."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import nsinfo
from nsinfo.adapters.bilby_priors import prior_of
from tests.exact import Arrays, Ball, assert_totals, assert_within, codes
from tests.formats import writers as w
from tests.formats.writers import BALL, NARROW, NLIVE, assert_same


@pytest.fixture(scope="module", params=[BALL, NARROW], ids=["wide", "narrow"])
def arrays(request):
    return request.param.sample(NLIVE)


@pytest.fixture(scope="module")
def narrow():
    return NARROW.sample(NLIVE)


def merged(*runs):
    order = np.argsort(np.concatenate([run.logL for run in runs]))
    return Arrays(
        *(np.concatenate([getattr(r, key) for r in runs])[order] for key in vars(runs[0]))
    )


def test_polychord_without_dead_points(tmp_path, arrays):
    run = nsinfo.load(w.polychord_posterior(tmp_path / "a", arrays))
    assert np.array_equal(run.nlive, arrays.run().nlive)
    assert_same(run, arrays.run())
    assert "logZ-mismatch" not in codes(nsinfo.analyze(run))


@pytest.mark.parametrize("names", ["", "x\ny\n"])
def test_polychord_root_txt_alone_is_not_a_getdist_chain(tmp_path, arrays, names):
    root = w.polychord_posterior(tmp_path / "a", arrays, stats=False)
    if names:
        w.write(root + ".paramnames", names)
    run = nsinfo.load(root)
    assert run.moments.d == pytest.approx(arrays.run().moments.d, abs=0.02)
    assert codes(run) == {"posterior-only"}


def test_boosted_posterior_has_the_errors_of_its_live_points(tmp_path):
    # Five times the rows, on volumes that only NLIVE points determined.
    dense, reference = BALL.sample(5 * NLIVE), nsinfo.analyze(BALL.sample(NLIVE).run())
    weights, logZ = w.weigh(dense.logL, w.polychord_volumes(w.counts(dense.logL.size, 5 * NLIVE)))
    w.save(tmp_path / "a.txt", weights, -2 * dense.logL, dense.samples)
    w.polychord_stats(tmp_path / "a", logZ, reference.logZ.error, dense.logL.size // 5)
    found = nsinfo.analyze(tmp_path / "a")
    assert_totals(found, BALL.truth, 2)
    assert found.logZ.error == pytest.approx(reference.logZ.error, rel=0.15)
    assert found.d.error == pytest.approx(reference.d.error, rel=0.3)


@pytest.mark.parametrize("files", [["ev"], ["births"], ["txt", "stats"], ["ev", "txt", "stats"]])
@pytest.mark.parametrize("prefix", ["1-", "run_", ""])
def test_multinest(tmp_path, arrays, files, prefix):
    root = w.multinest(f"{tmp_path}/{prefix}", arrays, files)
    w.write(root + "params.json", '["a", "b"]')
    run = nsinfo.load(root)
    assert (run.sampler, run.names, run.nlive.max()) == ("MultiNest", ("a", "b"), NLIVE)
    assert_same(run, arrays.run())


def test_rows_left_out_are_not_forbidden_volume(tmp_path, narrow):
    run = nsinfo.load(w.multinest(tmp_path / "a-", narrow, ["txt", "stats"]), forbidden="prior")
    assert codes(run) == {"early-rows-missing"}
    assert_same(run, narrow.run())
    assert np.isnan(run.samples[0]).all() and np.array_equal(run.samples[-9:], narrow.samples[-9:])


def test_multinest_that_is_truncated_is_refused(tmp_path, narrow):
    root = w.multinest(tmp_path / "a-", narrow)
    for ending in ("phys_live.points", ".txt"):
        lines = Path(root + ending).read_text().splitlines(keepends=True)
        w.write(root + ending, "".join(lines[: len(lines) // 2]))
        with pytest.raises(nsinfo.InputError, match="truncated"):
            nsinfo.load(root)
        Path(root + ending).unlink()


def test_equal_weights_alone(tmp_path):
    samples, chi2 = w.chain()
    w.save(tmp_path / "mn-post_equal_weights.dat", samples, -chi2 / 2)
    w.save(tmp_path / "pc_equal_weights.txt", np.ones(chi2.size), chi2, samples)
    for root in ("mn-", "pc"):
        run = nsinfo.load(tmp_path / root)
        assert np.allclose(run.logL, -chi2 / 2) and run.has("posterior-only")


def two_modes(root, seed):
    """Each mode has half of the prior, and live points that never cross to the other."""
    dead, live = [], []
    for mode, (ball, nlive) in enumerate([(BALL, 40), (Ball(sigma=0.5), 160)], start=2):
        run = ball.sample(nlive, seed=2 * seed + mode)
        volumes = w.multinest_volumes(run.logL.size, nlive) - np.log(2)
        modes = np.full(run.logL.size, mode)
        table = np.column_stack([run.samples + 100 * mode, run.logL, volumes, modes])
        dead.append(table[:-nlive])
        live.append(np.delete(table[-nlive:], -2, axis=1))
    w.save(f"{root}ev.dat", np.vstack(dead), fmt="%19.10E")
    w.save(f"{root}phys_live.points", np.vstack(live), fmt="%19.10E")
    return nsinfo.load(root)


def test_separated_modes_keep_their_weights_and_true_errors(tmp_path):
    runs = [two_modes(tmp_path / "a-", seed) for seed in range(60)]
    logZ = [nsinfo.analyze(run, n_draws=200).logZ for run in runs]
    values, error = np.array([z.value for z in logZ]), np.mean([z.error for z in logZ])
    shares = [run.weights @ (run.column("p0") < 250) for run in runs]
    assert values.mean() == pytest.approx(BALL.truth["logZ"] + np.log(0.625), abs=0.1)
    assert np.mean(shares) == pytest.approx(0.8, abs=0.03)
    assert 0.7 < values.std() / error < 1.4


@pytest.mark.parametrize("sampler", ["MultiNest", "PolyChord"])
def test_montepython_nested(tmp_path, narrow, sampler):
    folder = tmp_path / "planck" / ("NS" if sampler == "MultiNest" else "PC")
    if sampler == "MultiNest":
        w.multinest(folder / "planck-", narrow)
    else:
        narrow.write_polychord(folder / "planck")
    w.write(folder / "planck.paramnames", "x\n100*y")
    w.write(folder.parent / "log.param", w.LOG_PARAM)
    w.write(folder.parent / "2021-04-10_10_.paramnames", "x \t \\xi\n100y \t 100\\eta\n")
    w.write(folder.parent / "2021-04-10_10__1.txt", "")
    run = nsinfo.load(folder.parent)
    assert (run.name, run.labels) == ("planck", {"x": r"\xi", "100*y": r"100\eta"})
    assert run.parameters.derived == {"100*y"}
    assert run.parameters.priors["x"].support() == (-100, 100)
    assert_same(run, narrow.run())


@pytest.mark.parametrize("sampler", ["polychord", "multinest", "dynesty"])
def test_cosmosis(tmp_path, arrays, sampler):
    run = nsinfo.load(w.cosmosis_nested(tmp_path / "a.txt", arrays, sampler))
    assert np.array_equal(run.nlive, arrays.run().nlive)
    assert_same(run, arrays.run())
    assert run.has("importance-evidence") == (sampler == "multinest")
    assert run.names == (*w.COSMOSIS_NAMES, "COSMOLOGICAL_PARAMETERS--SIGMA_8")
    assert run.parameters.derived == {run.names[2]}
    assert [str(prior) for prior in run.parameters.priors.values()] == [
        "uniform on [-100, 100]",
        "norm(loc=0.5, scale=30) on [-100, 100]",
    ]


def test_cosmosis_without_its_hash_or_settings(tmp_path, narrow):
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", header={}, mark="")
    assert_same(path, narrow.run())


def test_cosmosis_that_wrote_the_run_twice(tmp_path, narrow):
    rows = np.append(np.arange(500), np.arange(narrow.logL.size))
    assert_same(w.cosmosis_nested(tmp_path / "a.txt", narrow, "multinest", rows=rows), narrow.run())


def test_cosmosis_without_its_first_rows(tmp_path, narrow):
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", rows=slice(400, None))
    assert_same(path, narrow.run())
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", rows=slice(1200, None))
    with pytest.raises(nsinfo.InputError, match=r"first rows are missing|do not belong"):
        nsinfo.load(path)


def test_cosmosis_with_another_runs_evidence_is_refused(tmp_path, arrays):
    with pytest.raises(nsinfo.InputError, match="do not belong together"):
        nsinfo.load(w.cosmosis_nested(tmp_path / "a.txt", arrays, "polychord", log_z=-40.0))


def test_cosmosis_warns_of_failures_that_it_does_not_count(tmp_path, narrow):
    path = w.cosmosis_nested(tmp_path / "a.txt", narrow, "polychord", evaluations=9, successes=7)
    assert nsinfo.load(path).has("forbidden-unrecorded")


def test_surplus_prior_draws_whose_weights_underflow(tmp_path, narrow):
    extra = NARROW.sample(9 * NLIVE, seed=1, depth=1e-9)
    run = merged(narrow, extra)
    weights, logZ = w.weigh(run.logL, w.polychord_volumes(run.run().nlive))
    columns = {"like": run.logL, "post": run.logL, "weight": weights}
    path = w.cosmosis(tmp_path / "a.txt", run.samples, columns, {}, {"log_z": logZ})
    assert_same(path, run.run())


def test_cosmosis_nautilus(tmp_path):
    samples = np.random.default_rng(0).uniform(-5, 5, (8000, 2))
    logL = np.where(samples[:, 0] > 0, -np.inf, -0.5 * np.square(samples).sum(axis=1))
    weights, logZ = w.weigh(logL, np.full(8000, -np.log(8000)))
    with np.errstate(divide="ignore"):
        columns = {"log_weight": np.log(weights), "prior": np.full(8000, 5.0), "post": logL + 5}
    path = w.cosmosis(tmp_path / "a.txt", samples, columns, {}, {"log_z": logZ})
    found, exact = nsinfo.analyze(path), np.log(np.pi / 100)
    assert_totals(found, {"logZ": exact, "D_KL": -1 - exact, "d": 2})
    assert found.logZ.error == pytest.approx(np.sqrt(weights @ weights), rel=0.15)
    assert "forbidden-volume" in codes(found)


@pytest.mark.parametrize("suffix", [".json", ".json.gz", ".hdf5"])
def test_bilby(tmp_path, arrays, suffix):
    path = tmp_path / f"event_result{suffix}"
    (w.bilby_hdf5 if suffix == ".hdf5" else w.bilby_json)(path, w.bilby_result(arrays))
    if suffix == ".json.gz":
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    run = nsinfo.load(tmp_path / "event")
    assert np.array_equal(run.nlive, arrays.run().nlive)
    assert_same(run, arrays.run())
    assert (run.name, run.labels, run.files) == ("event", {"x": "x_1"}, (path,))
    assert run.parameters.priors["x"].periodic and not run.parameters.joint_prior


def test_bilby_dynamic(tmp_path, narrow):
    batch = NARROW.sample(400, seed=1)
    late = batch.logL > -30
    run = merged(narrow, Arrays(batch.samples[late], batch.logL[late], batch.births[late]))
    run.births[(run.births < -30) & np.isin(run.logL, batch.logL)] = narrow.logL[narrow.logL < -30][
        -1
    ]
    result = w.bilby_result(run, run.run().nlive)
    result["priors"]["mass"] = w.bilby_prior("Constraint", minimum=0, maximum=1)
    found = nsinfo.load(w.bilby_json(tmp_path / "a.json", result))
    assert np.array_equal(found.nlive, run.run().nlive) and found.parameters.joint_prior


def test_bilby_with_other_samplers(tmp_path, narrow):
    result, volumes = w.bilby_result(narrow), w.multinest_volumes(narrow.logL.size)
    table = result["nested_samples"]
    table["weights"], result["log_evidence"] = w.weigh(narrow.logL, volumes)
    assert_same(w.bilby_json(tmp_path / "a.json", result | {"sampler": "nestle"}), narrow.run())
    del table["weights"]
    table["log_prior_volume"] = volumes
    assert_same(w.bilby_json(tmp_path / "a.json", result), narrow.run())

    samples, chi2 = w.chain()
    posterior = {"x": samples[:, 0], "y": samples[:, 1], "log_likelihood": 1000 - chi2 / 2}
    del result["nested_samples"]
    path = w.bilby_json(tmp_path / "a.json", result | {"sampler": "emcee", "posterior": posterior})
    assert np.allclose(nsinfo.load(path).logL, -chi2 / 2)


def test_bilby_emcee_whose_columns_are_in_different_orders(tmp_path, narrow):
    walkers = np.repeat(w.chain(800)[0], 2, axis=0).reshape(8, 200, 2)
    logL = -0.5 * np.square(walkers).sum(axis=2)
    x, y = walkers.reshape(-1, 2).T
    result = w.bilby_result(narrow, noise=0.0) | {
        "sampler": "emcee",
        "sampler_kwargs": {"nwalkers": 8},
        "posterior": {"x": x, "y": y, "log_likelihood": logL.T.ravel()},
    }
    del result["nested_samples"]
    run = nsinfo.load(w.bilby_json(tmp_path / "a.json", result))
    assert len(run) == 1600 and np.allclose(run.logL, -0.5 * np.square(run.samples).sum(axis=1))


@pytest.mark.parametrize(
    ("name", "arguments", "cdf"),
    [
        ("PowerLaw", {"alpha": 2, "minimum": 1, "maximum": 3}, lambda x: (x**3 - 1) / 26),
        ("PowerLaw", {"alpha": -2, "minimum": 1, "maximum": 3}, lambda x: 1.5 * (1 - 1 / x)),
        ("PowerLaw", {"alpha": -1, "minimum": 1, "maximum": 3}, lambda x: np.log(x) / np.log(3)),
        ("Sine", {"minimum": 0, "maximum": np.pi}, lambda x: (1 - np.cos(x)) / 2),
        ("Cosine", {"minimum": -np.pi / 2, "maximum": np.pi / 2}, lambda x: (1 + np.sin(x)) / 2),
        ("Exponential", {"mu": 2}, lambda x: 1 - np.exp(-x / 2)),
        ("LogNormal", {"mu": 1, "sigma": 2}, lambda x: stats.norm.cdf(np.log(x), 1, 2)),
    ],
)
def test_bilby_priors(name, arguments, cdf):
    x = np.array([1.1, 1.5])
    assert np.allclose(prior_of(w.bilby_prior(name, **arguments)).cdf(x), cdf(x))


@pytest.mark.parametrize("has_births", [True, False])
def test_nested_fit(tmp_path, narrow, has_births):
    weights, logZ = w.weigh(narrow.logL, w.multinest_volumes(narrow.logL.size))
    w.save(tmp_path / "nf_output_points.txt", weights, narrow.logL, narrow.samples)
    w.write(tmp_path / "nf_output_points.paramnames", " bg\n amp\n")
    w.write(tmp_path / "nf_output_points.ranges", " bg -100 100\n amp -100 100\n")
    w.write(tmp_path / "nf_output_res.dat", f" Final_evidence_(log):   {logZ}\n")
    if has_births:
        births = np.maximum(narrow.births, narrow.logL[0] - 10)
        w.save(tmp_path / "nf_output_diag.dat", births, births * 0, header="birth_lnlike rank")
    run = nsinfo.load(tmp_path)
    assert list(run.parameters.priors) == ["bg", "amp"]
    assert_same(run, narrow.run())


@pytest.mark.parametrize("labels", [None, {"x0": "$a,b$"}])
def test_anesthetic_csv(tmp_path, narrow, labels):
    samples = narrow.anesthetic(labels=labels)
    # Tempered weights are stale once beta is lost.
    samples.set_beta(0.5).to_csv(tmp_path / "a.csv")
    run = nsinfo.load(tmp_path / "a")
    assert run.names == ("x0", "x1") and run.labels == ({"x0": "a,b"} if labels else {})
    assert_same(run, narrow.run(), 1e-9)
    text = (tmp_path / "a.csv").read_text()
    w.write(tmp_path / "a.csv", text.replace("-inf", "")[:-30])
    assert nsinfo.load(tmp_path / "a.csv").has("truncated-line")


def test_anesthetic_hdf5_is_read_without_unpickling(tmp_path, narrow):
    import h5py

    names = np.array(["x", "y", "logL", "logL_birth"], dtype="S")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        group = file.create_group("run")
        group.attrs.update(anesthetic_type=np.bytes_("NestedSamples"), nblocks=1)
        group.attrs["_metadata"] = np.bytes_("cos\nabort\n(tR.")
        for axis, entries in [
            ("axis0", names),
            ("block0_items", names),
            ("axis1", np.arange(narrow.logL.size)),
        ]:
            group[axis], group.attrs[f"{axis}_variety"] = entries, np.bytes_("regular")
        group["block0_values"] = np.column_stack([narrow.samples, narrow.logL, narrow.births])
    assert_same(tmp_path / "a.h5", narrow.run(), 1e-9)
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["run/block0_values"].attrs["PSEUDOATOM"] = "object"
    with pytest.raises(nsinfo.InputError, match="read_hdf"):
        nsinfo.load(tmp_path / "a.h5")


def cobaya_polychord(root, likelihood_share, external=None):
    """PolyChord's view of a unit Gaussian prior and a Gaussian likelihood, inside 5σ."""
    from tests.exact import gaussian_in_box

    edge, precision = stats.norm.isf(2.5e-7), 1 + likelihood_share
    peak = np.log(4 * edge**2 / (2 * np.pi))
    run = gaussian_in_box([0, 0], np.eye(2) / precision, [(-edge, edge)] * 2, 400, peak=peak)
    chi2 = np.square(run.samples).sum(axis=1)
    logL, log_prior = -likelihood_share * chi2 / 2, -chi2 / 2 - np.log(2 * np.pi)
    info = w.COBAYA_INFO.replace("SAMPLER", "polychord")
    terms, names = [log_prior, logL], ["logprior__0*", "loglike__gauss*"]
    if external:
        # The same posterior, from a flat prior times an external one that is not normalised.
        terms = [
            np.full(logL.size, -2 * np.log(2 * edge)),
            log_prior + 2 * np.log(2 * edge) + 3,
            logL,
        ]
        names.insert(1, "logprior__tight*")
        run = Arrays(run.samples, run.logL + 3, run.births + 3)
        info += "prior:\n  tight: 'lambda x, y: 0'\n"
    raw = f"{root}_polychord_raw/{root.name}"
    Arrays(np.column_stack([run.samples, *terms]), run.logL, run.births).write_polychord(
        raw, ["x", "y", *names]
    )
    w.write(f"{root}.updated.yaml", info)
    weights, logZ = w.weigh(run.logL, w.polychord_volumes(w.counts(logL.size, 400)))
    w.cobaya_table(f"{root}.1.txt", weights, run.samples, logL, log_prior)
    w.write(f"{root}.logZ", f"# log-evidence\nlogZ: {logZ - 0.002}\nlogZstd: 0.06\n")
    return raw


UNIT_GAUSSIANS = {"logZ": -np.log(2), "D_KL": np.log(2) - 0.5, **w.CHAIN_TRUTH}


@pytest.mark.parametrize("lost", ["nothing", "names", "raw", "settings"])
def test_cobaya_polychord_under_a_gaussian_prior(tmp_path, lost):
    raw = cobaya_polychord(tmp_path / "a", 1.0)
    gone = {
        "names": raw + ".paramnames",
        "raw": raw + "_dead-birth.txt",
        "settings": tmp_path / "a.updated.yaml",
    }
    if lost in gone:
        Path(gone[lost]).unlink()
    run = nsinfo.load(tmp_path / "a")
    assert run.kind == "nested" and run.names == ("x", "y") and run.has("prior-unfolded")
    assert_totals(nsinfo.analyze(run), UNIT_GAUSSIANS, 3)
    assert lost == "settings" or run.parameters.priors["y"].family == "norm"


def test_cobaya_polychord_learns_nothing_from_a_flat_likelihood(tmp_path):
    found = nsinfo.analyze(cobaya_polychord(tmp_path / "a", 0.0))
    assert found.d.value == 0
    assert_within(found.D_KL, 0, 3, 1e-9)


def test_cobaya_polychord_normalises_an_external_prior(tmp_path):
    found = nsinfo.analyze(cobaya_polychord(tmp_path / "a", 1.0, external=True))
    assert_totals(found, UNIT_GAUSSIANS, 3)
    assert "prior-renormalised" in codes(found) and found.run.parameters.joint_prior
