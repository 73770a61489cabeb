"""Public output of real pipelines gives its known values."""

import json

import pytest

import nsinfo
from nsinfo.adapters.formats import files_of
from tests.exact import TOTALS, assert_within
from tests.formats.test_chain_files import totals


@pytest.fixture(scope="module")
def cases(shared):
    found = json.loads((shared / "chains" / "expected.json").read_text())
    for case in found:
        for run in case["runs"].values():
            run["root"] = str(shared / "chains" / run["root"])
    return {case["name"]: case for case in found}


def test_every_run(cases):
    for expected in (run for case in cases.values() for run in case["runs"].values()):
        if "refused" in expected:
            with pytest.raises(nsinfo.InputError, match=expected["refused"]):
                nsinfo.load(expected["root"])
            continue
        run = nsinfo.load(expected["root"])
        found = totals(run)._asdict()
        for name in TOTALS:
            if name in expected and found[name] is not None:
                # UltraNest's own H leaves out the final live points, which here hold half of Z.
                assert_within(found[name], expected[name], 1.2 if name == "D_KL" else 0.7)
        if run.kind != "posterior" and run.sampler != "UltraNest":
            assert found["logZ"].error == pytest.approx(expected["logZ_error"], rel=0.15)
        assert all(files_of(str(file)) == run.files for file in run.files)


def tension(case):
    a, b, joint = (case["runs"][key]["root"] for key in ("A", "B", "AB"))
    return nsinfo.tension(a, b, joint=joint)


def test_tensions(cases):
    assert tension(cases["dovekie_desi_flcdm"]).sigma.value == pytest.approx(1.905, abs=0.01)
    assert tension(cases["cosmomc_planck_des"]).logS.value == pytest.approx(-5.23, abs=0.15)
