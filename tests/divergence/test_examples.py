import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Run an example, and return a function that reads the numbers after a label."""

    def run(name):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "out"), "--quick"])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert (tmp_path / "out" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        text = capsys.readouterr().out
        return lambda label: [
            float(x) for x in re.search(rf"^{label} +(.+?) nats", text, re.M)[1].split("±")
        ]

    return run


def test_cmb_forecast(run_example):
    read = run_example("cmb_forecast")
    assert (round(*read("rule of thumb")), round(*read("Fisher forecast"))) == (34, 25)
    value, error = read("measured")
    assert abs(value - read("Fisher forecast")[0]) < 3 * error


def test_tsne_map(run_example):
    pytest.importorskip("sklearn")
    read = run_example("tsne_map")
    value, error = read("measured D_KL")
    assert abs(value - read("exact D_KL")[0]) < 3 * error
    assert 0 < read("the map's KL")[0] < 5
