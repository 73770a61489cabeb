"""PolyChord's files, written here as PolyChord lays them out."""

from pathlib import Path

import anesthetic
import numpy as np
import pytest

import nsinfo
from tests.exact import Arrays, Ball, assert_totals, codes

BALL = Ball()
ARRAYS = BALL.sample(500, seed=1, depth=10)
LOG_Z = nsinfo.analyze(ARRAYS.run()).logZ.value


@pytest.fixture
def root(tmp_path):
    return ARRAYS.write_polychord(tmp_path / "run")


def lines(root):
    return Path(root + "_dead-birth.txt").read_text().splitlines(keepends=True)


def write(root, ending, rows):
    Path(root + ending).write_text("".join(rows))


def logZ(root):
    return nsinfo.analyze(root).logZ.value


def test_agrees_with_arrays_and_anesthetic(root):
    run = nsinfo.load(root)
    assert logZ(run) == pytest.approx(LOG_Z)
    assert run.samples == pytest.approx(ARRAYS.samples)
    assert np.array_equal(run.nlive, anesthetic.read_chains(root).nlive)


def test_live_points_count_once_wherever_they_are(root):
    rows = lines(root)
    write(root, "_phys_live-birth.txt", [])
    assert logZ(root) == pytest.approx(LOG_Z)
    write(root, "_phys_live-birth.txt", rows[:-501:-1])
    assert len(nsinfo.load(root)) == len(rows)
    write(root, "_dead-birth.txt", rows[:-500])
    assert logZ(root) == pytest.approx(LOG_Z)
    assert nsinfo.load(root).findings == ()


def test_discarded_draws_are_forbidden_volume(tmp_path):
    root = Ball(radius=5).sample(500).write_polychord(tmp_path / "run")
    pairs = ["nprior = 500\nndiscarded = 500\n", "nprior =  500\nndiscarded =  2000\n"]
    write(root, ".prior_info", pairs)
    summary = nsinfo.analyze(root)
    assert_totals(summary, BALL.truth)
    assert "75% of the prior" in summary.findings[0].message
    assert_totals(nsinfo.analyze(root, forbidden="prior"), Ball(radius=5).truth)
    assert logZ(anesthetic.read_chains(root)) == pytest.approx(summary.logZ.value)


def test_equal_weights_with_the_samplers_evidence(tmp_path):
    run = Ball(radius=5).sample(500).run()
    rows, own = np.random.default_rng(0).choice(len(run), 500, p=run.weights), nsinfo.analyze(run)
    root = str(tmp_path / "run")
    np.savetxt(
        f"{root}_equal_weights.txt", np.c_[np.ones(500), -2 * run.logL[rows], run.samples[rows]]
    )
    write(root, ".stats", [f"log(Z) = {own.logZ.value} +/- {own.logZ.error}\n"])
    write(root, ".prior_info", ["nprior = 500\nndiscarded = 2000\n"])
    for rule, ball in (("zero", BALL), ("prior", Ball(radius=5))):
        summary = nsinfo.analyze(root, forbidden=rule)
        assert_totals(summary, ball.truth)
        assert codes(summary) == {"posterior-only", "sampler-evidence", "forbidden-volume"}


def test_failed_replacements_are_not_forbidden_volume(tmp_path):
    failed = Arrays(
        np.vstack([ARRAYS.samples, np.ones((300, 2))]),
        np.append(ARRAYS.logL, np.full(300, -1e30)),
        np.append(ARRAYS.births, ARRAYS.logL[100:400]),
    )
    summary = nsinfo.analyze(failed.write_polychord(tmp_path / "run"))
    assert summary.logZ.value == pytest.approx(LOG_Z)
    assert summary.findings == ()


def test_a_users_own_logzero(tmp_path):
    own = Arrays(ARRAYS.samples, ARRAYS.logL, np.maximum(ARRAYS.births, -1e6))
    assert logZ(own.write_polychord(tmp_path / "run")) == pytest.approx(LOG_Z)


def test_boosted_posterior_files_are_ignored(root):
    np.savetxt(root + ".txt", np.random.default_rng(0).random((9000, 4)))
    assert logZ(root) == pytest.approx(LOG_Z)


@pytest.mark.parametrize("kept", [0, 1, 30, 200, 600, 1200, 1600, 1900])
def test_file_truncated_before_the_posterior_ends(root, kept):
    write(root, "_dead-birth.txt", lines(root)[:kept])
    with pytest.raises(nsinfo.InputError, match=r"empty|truncated|samples"):
        nsinfo.load(root)


def test_every_truncation_is_refused_or_harmless(root):
    rows, error = lines(root), nsinfo.analyze(root).logZ.error
    accepted = 0
    for kept in range(100, len(rows), 97):
        write(root, "_dead-birth.txt", rows[:kept])
        try:
            found = logZ(root)
        except nsinfo.InputError:
            continue
        assert abs(found - LOG_Z) < 0.4 * error, kept
        accepted += 1
    assert accepted > 20


def test_truncated_dead_file_beside_the_live_points(root):
    rows = lines(root)
    write(root, "_phys_live-birth.txt", rows[-500:])
    write(root, "_dead-birth.txt", rows[:1500])
    with pytest.raises(nsinfo.InputError, match="truncated"):
        nsinfo.load(root)


def test_stats_file_shows_truncation_and_disagreement(root):
    stats = "log(Z)       =  {:.6E} +/-   0.8E-001\n ndead:  {}\n"
    write(root, ".stats", stats.format(LOG_Z, 2 * len(lines(root))))
    with pytest.raises(nsinfo.InputError, match="truncated"):
        nsinfo.load(root)
    write(root, ".stats", stats.format(LOG_Z + 1, len(lines(root))))
    with pytest.warns(nsinfo.NsinfoWarning):
        assert codes(nsinfo.analyze(root)) == {"logZ-mismatch"}


@pytest.mark.parametrize("order", [[0, 1, 3, 2], [2, 3, 0, 1], [0, 2, 1, 3], [0, 3, 2, 1]])
def test_swapped_columns(root, order):
    path = root + "_dead-birth.txt"
    np.savetxt(path, np.loadtxt(path)[:, order])
    with pytest.raises(nsinfo.InputError, match="swapped"):
        nsinfo.load(root)


def test_public_runs_agree_with_polychord(shared):
    for name, own in (("DESI", -7.0381), ("SDSS", -3.4838), ("DESI_SDSS", -7.9693)):
        assert logZ(shared / "chains/bao_desi_sdss" / name / "test") == pytest.approx(own, abs=0.02)
    with pytest.raises(nsinfo.InputError, match="unfinished"):
        nsinfo.load(shared / "chains/rv_l9859_unfinished/test")
