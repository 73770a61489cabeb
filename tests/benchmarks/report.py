"""A report on three 20,000-row runs, against anesthetic's statistics and corner plot of each."""

import sys
import tempfile
import time
from pathlib import Path

import matplotlib
import numpy as np

import nsinfo
from tests.exact import gaussian_in_box

ROWS = 20_000


def write_runs(folder, n_parameters):
    """Write two datasets' runs and their joint run as PolyChord files."""
    covariance = 0.5 * (np.eye(n_parameters) + 1)
    bounds = [(-10, 10)] * n_parameters
    roots = []
    for seed, (name, mean, scale) in enumerate((("a", 0, 1), ("b", 1, 1), ("ab", 0.5, 0.5))):
        problem = (np.full(n_parameters, mean), scale * covariance, bounds)
        nlive = round(ROWS * 300 / gaussian_in_box(*problem, nlive=300).logL.size)
        peak = -n_parameters / (n_parameters + 1) / 2 * (name == "ab")
        arrays = gaussian_in_box(*problem, nlive=nlive, seed=seed, peak=peak)
        roots.append(arrays.write_polychord(folder / name))
    return roots


def ours(roots, folder):
    nsinfo.report(*roots[:2], joint=roots[2], output=folder / "report")


def peer(roots, folder):
    import anesthetic
    import matplotlib.pyplot as plt

    for root in roots:
        samples = anesthetic.read_chains(root)
        samples.stats(1000)
        names = [name for name in samples.drop_labels().columns if name.startswith("x")]
        samples.plot_2d(names).iloc[0, 0].figure.savefig(folder / "corner.pdf")
        plt.close("all")


def cpu_time(action, *arguments):
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def main(sizes):
    matplotlib.use("Agg")
    print("| parameters | anesthetic | nsinfo | ratio |")
    for n_parameters in sizes:
        with tempfile.TemporaryDirectory() as name:
            arguments = write_runs(Path(name), n_parameters), Path(name)
            # The better of two leaves out the imports, on both sides.
            theirs, mine = (min(cpu_time(f, *arguments) for _ in range(2)) for f in (peer, ours))
        print(f"| {n_parameters} | {theirs:.1f} s | {mine:.1f} s | {theirs / mine:.1f} |")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [2, 4, 6])
