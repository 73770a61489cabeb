import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
# The test processes already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Public sampler output and reference values, which are not ours to distribute."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "cosmology" / "truth.json").exists():
        pytest.skip("the reference runs are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def truth(shared):
    return json.loads((shared / "cosmology" / "truth.json").read_text())


@pytest.fixture
def cli():
    """Run the command line in this process, letting any traceback through."""
    from click.testing import CliRunner

    from nsinfo.cli import main

    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
