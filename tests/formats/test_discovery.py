"""A root, any of its files or its folder all lead to the run."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nsinfo
from nsinfo.adapters.formats import files_of, find_runs
from tests.formats import writers as w

ARRAYS = w.BALL.sample(w.NLIVE)
WRITERS = {
    "polychord": ARRAYS.write_polychord,
    "polychord-posterior": lambda root: w.polychord_posterior(root, ARRAYS),
    "multinest": lambda root: w.multinest(f"{root}_", ARRAYS, ["ev", "births", "txt", "stats"]),
    "cosmosis": lambda root: w.cosmosis_nested(f"{root}.txt", ARRAYS, "polychord"),
    "bilby": lambda root: w.bilby_json(f"{root}_result.json", w.bilby_result(ARRAYS)),
    "cobaya": w.cobaya_mcmc,
    "cosmomc": w.cosmomc,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_way_of_naming_a_run(tmp_path, kind, monkeypatch):
    folder = tmp_path / "my chains [1]" / "données"
    root = WRITERS[kind](folder / "Λcdm (v2.1)")
    run = nsinfo.load(root)
    assert run.name == "Λcdm (v2.1)"
    assert find_runs(folder) == [root] and files_of(root) == run.files
    monkeypatch.chdir(folder)
    for path in (*folder.iterdir(), *os.listdir(), folder, f"{folder}/", ".", run.name, tmp_path):  # noqa: PTH208
        assert [file.absolute() for file in files_of(str(path))] == list(run.files), path


def test_folder_of_several_runs_lists_them(tmp_path):
    roots = sorted(write(tmp_path / kind) for kind, write in WRITERS.items())
    w.write(tmp_path / "data.txt", "1 2 3\n4 5 6\n")
    np.savez(tmp_path / "data.npz", x=[1])
    assert find_runs(tmp_path) == roots
    with pytest.raises(nsinfo.InputError, match="holds 7 runs") as refusal:
        nsinfo.load(tmp_path)
    assert all(root in str(refusal.value) for root in roots)
    assert files_of(str(tmp_path)) == ()


def test_roots_that_begin_alike_stay_apart(tmp_path):
    roots = [w.cosmomc(tmp_path / name, n_chains=1) for name in ("a", "a_2018", "a_DES")]
    roots += [WRITERS["cosmosis"](tmp_path / name) for name in ("b_1", "b_2")]
    assert find_runs(tmp_path) == roots
    assert [len(files_of(root)) for root in roots] == [3, 3, 3, 1, 1]


@pytest.mark.parametrize(
    ("root", "name"), [("DESI/test", "DESI"), ("DESI/chains/1", "DESI"), ("DESI/run2", "DESI/run2")]
)
def test_names_that_say_nothing_give_way_to_the_folder(tmp_path, root, name):
    assert nsinfo.load(ARRAYS.write_polychord(tmp_path / root)).name == name


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.md", b"words", "Looked for(.|\n)*dead-birth(.|\n)*bilby"),
        ("a.txt", b"", "is empty"),
        ("a.txt", b"0.1 2 3\n0.3 5 6\n", "nothing shows"),
        ("a.csv", b"a,b\n1,2\n", "Looked for"),
        ("a.h5", b"\x89HDF", "Looked for"),
        ("a_result.hdf5", b"\x89HDF", "truncated"),
        ("a_result.json", b'{"label": ', "truncated"),
        ("a_result.json", b"[1]", "not a bilby result"),
        ("a_dead-birth.txt", bytes(range(256)), "a_dead-birth"),
    ],
)
def test_files_that_hold_no_run(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(nsinfo.InputError, match=message):
        nsinfo.load(tmp_path / name)


def test_mistyped_root_shows_its_neighbours(tmp_path):
    ARRAYS.write_polychord(tmp_path / "lcdm")
    with pytest.raises(nsinfo.InputError, match=r"nearby:\s+\S+lcdm"):
        nsinfo.load(tmp_path / "lcmd")
    with pytest.raises(nsinfo.InputError, match="no such file or folder"):
        nsinfo.load(tmp_path / "absent" / "lcdm")


def test_search_never_opens_a_pickle(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({}))
    assert find_runs(tmp_path) == [] and files_of(str(tmp_path / "a.pkl")) == (tmp_path / "a.pkl",)
    for path in (tmp_path, tmp_path / "a"):
        with pytest.raises(nsinfo.InputError, match="Looked for"):
            nsinfo.load(path)


@pytest.mark.parametrize("kind", WRITERS)
def test_root_is_found_without_listing_its_folder(tmp_path, kind, monkeypatch):
    root = WRITERS[kind](tmp_path / "a")
    for name in ("listdir", "scandir"):
        monkeypatch.setattr(os, name, None)
    monkeypatch.setattr(Path, "iterdir", None)
    found = files_of(root)
    monkeypatch.undo()
    assert found


def test_polychord_needs_no_heavy_import(tmp_path):
    script = (
        "import sys, nsinfo; nsinfo.load(sys.argv[1]); "
        "print(*{'yaml', 'h5py', 'pandas', 'scipy'} & set(sys.modules), end='')"
    )
    command = [sys.executable, "-c", script, ARRAYS.write_polychord(tmp_path / "a")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == ""


def test_what_the_sampler_wrote_beside_the_run_is_no_second_run(tmp_path):
    header = {"sampler": "multinest", "multinest_outfile_root": "/elsewhere/mn_"}
    chain = w.cosmosis_nested(tmp_path / "cosmosis" / "a.txt", ARRAYS, "multinest", header)
    w.cosmosis_nested(tmp_path / "cosmosis" / "a_boosted.txt", ARRAYS, "polychord")
    w.write(tmp_path / "cosmosis" / "a.sampler_status.hdf5", "")
    raw = w.multinest(tmp_path / "cosmosis" / "mn_", ARRAYS)
    result = WRITERS["bilby"](tmp_path / "bilby" / "event")
    w.multinest(f"{tmp_path}/bilby/pm_event/", ARRAYS)
    assert find_runs(tmp_path / "cosmosis") == [chain] and find_runs(tmp_path / "bilby") == [result]
    assert nsinfo.load(raw).sampler == "MultiNest"
