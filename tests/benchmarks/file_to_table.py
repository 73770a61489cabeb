"""``nsinfo stats`` on a large PolyChord file against anesthetic, each as a whole process."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import process, run_of_length


def main():
    with tempfile.TemporaryDirectory() as folder:
        arrays = run_of_length(100_000)
        root = arrays.write_polychord(Path(folder) / "run")
        script = f"import anesthetic; print(anesthetic.read_chains({root!r}).stats(1000).mean())"
        peer = min(process(sys.executable, "-c", script) for _ in range(3))
        ours = min(process(sys.executable, "-m", "nsinfo", "stats", root) for _ in range(5))
    print(f"{arrays.logL.size} rows x 27 parameters")
    print("anesthetic: {:.2f} s, {:.0f} MB".format(*peer))
    print(
        "nsinfo:     {:.2f} s, {:.0f} MB".format(*ours), f"({peer[0] / ours[0]:.1f} times faster)"
    )


if __name__ == "__main__":
    main()
