"""``nsinfo grid`` against the same loop in anesthetic, and its growth from 200 to 2,000 runs.

The files take 3 GB. The large grid links to each file of the small one under ten names.
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import process, run_of_length

MODELS = 8
PAIRS = [(i, j) for i in range(7) for j in range(i)][:18]

PEER = """
import sys, anesthetic
from anesthetic.tension import tension_stats
stats = {root: anesthetic.read_chains(root).stats(1000) for root in sys.argv[1:]}
for root, joint in stats.items():
    folder, _, data = root.rpartition("/")
    if "+" in data:
        tension_stats(joint, *(stats[f"{folder}/{part}"] for part in data.split("+"))).mean()
"""


def datasets(group):
    """Return 25 sets of data: 7 single ones, and 18 of their pairs."""
    singles = [f"g{group}d{i}" for i in range(7)]
    return singles + [f"{singles[j]}+{singles[i]}" for i, j in PAIRS]


def write_grids(folder):
    for model in range(MODELS):
        for k, data in enumerate(datasets(0)):
            joint = "+" in data
            arrays = run_of_length(20_000, seed=[model, k], sigma=0.5**0.5 if joint else 1)
            # Consistent data lose d/2 in their joint fit.
            arrays.logL -= 13.5 * joint
            arrays.births -= 13.5 * joint
            root = arrays.write_polychord(folder / "200" / f"m{model}" / data)
            (folder / "2000" / f"m{model}").mkdir(parents=True, exist_ok=True)
            for group in range(10):
                for ending in ("_dead-birth.txt", ".paramnames"):
                    os.link(root + ending, f"{folder}/2000/m{model}/{datasets(group)[k]}{ending}")
    for size in ("200", "2000"):
        (folder / f"{size}.toml").write_text(f'pattern = "{size}/{{model}}/{{data}}"')


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        process(sys.executable, "-m", "tests.benchmarks.grid", name)
        tenth = [str(folder / "200/m0" / data) for data in datasets(0)[:20]]
        peer = 10 * process(sys.executable, "-c", PEER, *tenth)[0]
        small, large, resumed = (
            process(
                sys.executable, "-m", "nsinfo", "grid", f"{name}/{n}.toml", "-o", f"{name}/out{n}"
            )
            for n in (200, 2000, 200)
        )
    print(f"anesthetic, 200 runs: {peer:.0f} s (ten times the time of 20)")
    print(
        "nsinfo, 200 runs:   {:.1f} s, {:.0f} MB".format(*small),
        f"({peer / small[0]:.0f} times faster)",
    )
    print(
        "nsinfo, 2,000 runs: {:.1f} s, {:.0f} MB".format(*large),
        f"({large[0] / small[0]:.1f} times as long)",
    )
    print(f"nsinfo, 200 runs again, nothing changed: {resumed[0]:.1f} s")


if __name__ == "__main__":
    # The files are written by a child, so that this process stays small for the others to fork.
    write_grids(Path(sys.argv[1])) if sys.argv[1:] else main()
