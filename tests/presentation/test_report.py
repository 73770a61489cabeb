"""The report's contents, and the care with which it is written."""

import csv
import hashlib
import json
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import nsinfo
from nsinfo import Finding, InputError
from nsinfo.base.table import Table
from nsinfo.reports import folder as writing
from nsinfo.reports.folder import MANIFEST, write_folder
from nsinfo.reports.page import PAGE, Section, render
from tests.exact import gaussian_in_box
from tests.presentation.layout import Page
from tests.presentation.problems import HOSTILE


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_report_is_one_page_with_its_files_beside_it(hostile_report):
    page, files = Page((hostile_report / PAGE).read_text("utf-8")), contents(hostile_report)
    linked = {link for link in page.links if not link.startswith(("#", "data:"))}
    assert linked == set(files) - {PAGE, MANIFEST}
    figures = {name for name in files if name.endswith(".pdf")}
    assert {"tension.pdf", "tension-posteriors.pdf", "information.pdf"} <= figures
    assert page.tags.count("img") == len(figures) == 14
    assert all(files[name][:4] == b"%PDF" and b"/Type3" not in files[name] for name in figures)
    assert page.headings[:2] == ["Findings", "Tension"]


def test_names_stay_text_throughout_a_report(hostile_report):
    page = Page((hostile_report / PAGE).read_text("utf-8"))
    assert "script" not in page.tags and set(HOSTILE) <= set(page.texts)
    for path in hostile_report.glob("*.csv"):
        rows = csv.reader(path.read_text("utf-8").splitlines())
        assert not [cell for row in rows for cell in row if cell.startswith("=")]
    latex = "".join(path.read_text("ascii") for path in hostile_report.glob("*.tex"))
    assert r"\input" not in latex and r"a\_b\%" in latex and r"$\Omega_{\rm b} h^2$" in latex


def test_the_command_compares_models_and_records_how(cli, tmp_path):
    roots = [
        gaussian_in_box([0], [[1]], [(-size, size)], 100, size).write_polychord(tmp_path / name)
        for name, size in (("narrow", 10), ("wide", 100))
    ]
    plt.figure()  # which settles the backend, itself a setting
    before, output = dict(mpl.rcParams), tmp_path / "out"
    done = cli("report", roots[0], f"B={roots[1]}", "-o", output, "--seed", 3, "--n-draws", 100)
    assert done.exit_code == 0 and str(output / PAGE) in done.stdout
    assert dict(mpl.rcParams) == before and len(plt.get_fignums()) == 1
    assert {"evidence.pdf", "occam-plane.pdf", "comparison.tex"} <= set(contents(output))

    text = (output / "results.json").read_text()
    results = json.loads(text, parse_constant=pytest.fail)
    assert (results["format"], results["seed"], results["n_draws"]) == (1, 3, 100)
    assert results["versions"]["nsinfo"] == nsinfo.__version__ and str(tmp_path) not in text
    checksum = hashlib.sha256(Path(f"{roots[1]}_dead-birth.txt").read_bytes()).hexdigest()
    assert {"name": "wide_dead-birth.txt", "sha256": checksum} in results["inputs"]["B"]["files"]
    again = nsinfo.compare({"narrow": roots[0], "B": roots[1]}, n_draws=100, rng=3)
    assert results["comparison"] == again.to_dict()
    assert results["runs"]["B"]["summary"]["logZ"] == again["B"].summary.logZ.to_dict()


def test_a_chain_leaves_stated_gaps_and_one_input_gives_the_same_bytes(chain, tmp_path):
    page = nsinfo.report(chain, output=tmp_path / "a", n_draws=100)
    assert "posterior samples give no logZ" in page.read_text("utf-8")
    results = json.loads(page.with_name("results.json").read_text())
    assert results["runs"]["mcmc"]["summary"]["logZ"] is None
    assert "n/a & n/a" in page.with_name("totals.tex").read_text()
    with mpl.rc_context({"font.size": 20, "axes.facecolor": "black"}):
        nsinfo.report(chain, output=tmp_path / "b", n_draws=100)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_chain_of_the_prior_fills_the_gaps_in_the_parameters(chain, tmp_path):
    samples = np.random.default_rng(0).uniform(-10, 10, (5000, 2))
    prior = nsinfo.from_arrays(samples, np.zeros(5000), weights=np.ones(5000), names=["x", "y"])
    nsinfo.report(chain, prior_samples=prior, output=tmp_path, n_draws=100)
    results = json.loads((tmp_path / "results.json").read_text())
    gain = results["runs"]["mcmc"]["parameters"]["parameters"]["x"]["D_KL"]
    assert abs(gain["value"] - np.log(20 / np.sqrt(2 * np.pi * np.e))) < 4 * gain["error"]
    assert len(results["prior_samples"]["sha256"]) == 64


def test_serious_findings_head_the_page_and_follow_each_table():
    findings = [Finding("mild", "A note.", "note"), Finding("grave", "One\n\\input{x}", "serious")]
    table = Table(["row"], [[str(i)] for i in range(1500)], "Long")
    files = render("T", findings, [Section("S", tables=[("../A b", table), ("a-b", table)])])
    assert set(files) == {PAGE, "a-b.tex", "a-b.csv", "a-b-2.tex", "a-b-2.csv"}
    html = files[PAGE].decode()
    assert html.index("Do not publish") < html.index("[grave]") < html.index("[mild]")
    assert "1500 rows, the first 1000 here" in html and files["a-b.csv"].count(b"\n") == 1501
    (caution,) = [line for line in files["a-b.tex"].splitlines() if b"input" in line]
    assert caution.startswith(b"% serious")


def test_a_file_in_the_way_is_refused_before_any_run_is_read(cli, tmp_path):
    (tmp_path / PAGE).write_text("mine")
    done = cli("report", tmp_path / "no-such-run", "-o", tmp_path)
    assert done.exit_code == 1 and "would be overwritten" in done.stderr
    assert contents(tmp_path) == {PAGE: b"mine"}


def test_only_unedited_files_of_an_earlier_report_are_replaced(tmp_path):
    write_folder(tmp_path, {"kept": b"1", "stale": b"1", "edited": b"1"})
    (tmp_path / "edited").write_bytes(b"mine")
    (tmp_path / "notes").write_bytes(b"mine")
    (tmp_path / "link").symlink_to(tmp_path / "notes")
    before = contents(tmp_path)
    for name in ("edited", "notes", "link"):
        with pytest.raises(InputError, match="would be overwritten"):
            write_folder(tmp_path, {"kept": b"2", name: b"2"})
        assert contents(tmp_path) == before
    write_folder(tmp_path, {"kept": b"2"})
    after = contents(tmp_path)
    del after[MANIFEST]
    assert after == {"kept": b"2", "edited": b"mine", "notes": b"mine", "link": b"mine"}


@pytest.mark.parametrize("error", [OSError(28, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize(("owner", "step", "calls"), [(writing, "_write", 4), (Path, "replace", 6)])
def test_a_failure_at_any_step_leaves_the_earlier_files(
    tmp_path, monkeypatch, error, owner, step, calls
):
    write_folder(tmp_path, {"a": b"1", "b": b"1"})
    real = getattr(owner, step)
    for fatal in range(calls):
        count = iter(range(100))

        def failing(*arguments, count=count, fatal=fatal):
            if next(count) == fatal:
                raise error
            return real(*arguments)

        with monkeypatch.context() as patch, pytest.raises((InputError, KeyboardInterrupt)):
            patch.setattr(owner, step, failing)
            write_folder(tmp_path, {"a": b"2", "c": b"2"})
        assert contents(tmp_path) | {MANIFEST: b""} == {"a": b"1", "b": b"1", MANIFEST: b""}
    write_folder(tmp_path, {"a": b"3"})
    assert set(contents(tmp_path)) == {"a", MANIFEST}


def test_a_run_or_a_figure_that_fails_leaves_the_earlier_report(chain, tmp_path, monkeypatch):
    write_folder(tmp_path, {PAGE: b"earlier"})
    before = contents(tmp_path)
    with pytest.raises(InputError):
        nsinfo.report(chain, tmp_path / "no-such-run", output=tmp_path)
    monkeypatch.setattr(nsinfo.plot, "temperature", lambda curves: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        nsinfo.report(chain, output=tmp_path, n_draws=100)
    assert contents(tmp_path) == before


def test_a_manifest_that_names_a_file_elsewhere_is_refused(tmp_path):
    (tmp_path / "thesis").write_bytes(b"mine")
    (tmp_path / "out").mkdir()
    files = {"../thesis": [hashlib.sha256(b"mine").hexdigest()]}
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"format": 1, "files": files}))
    with pytest.raises(InputError, match="damaged"):
        write_folder(tmp_path / "out", {"a": b"1"})
    assert (tmp_path / "thesis").read_bytes() == b"mine"
