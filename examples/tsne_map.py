"""Map a many-peaked posterior with t-SNE, coloured by each sample's Shannon information.

t-SNE itself minimises a KL divergence: that between the samples' neighbourhoods in the parameters
and on the map. It says how faithful the map is, and has nothing to do with the run's D_KL.

Run as ``python examples/tsne_map.py FOLDER [--quick]``. It needs scikit-learn.
"""

import argparse
from pathlib import Path

import dynesty
import numpy as np
from matplotlib.figure import Figure
from scipy.linalg import hadamard
from sklearn.manifold import TSNE

import nsinfo

# Six far-apart Gaussian peaks of equal mass: the narrower, the more informative their samples.
NDIM, HALF_WIDTH = 4, 10.0
CENTRES = 4.5 * np.vstack([hadamard(NDIM), -hadamard(NDIM)])[:6]
WIDTHS = np.geomspace(0.5, 1.0, len(CENTRES))
LOG_HEIGHTS = -NDIM * np.log(WIDTHS)


def log_likelihood(point):
    return np.logaddexp.reduce(LOG_HEIGHTS - 0.5 * ((point - CENTRES) ** 2).sum(1) / WIDTHS**2)


def exact_information():
    """Return D_KL: the mean of the peaks' own, less the entropy of the choice between them."""
    box = [(-HALF_WIDTH, HALF_WIDTH)] * NDIM
    peaks = [
        nsinfo.divergence.gaussian_in_box(centre, width**2 * np.eye(NDIM), box).D_KL
        for centre, width in zip(CENTRES, WIDTHS, strict=True)
    ]
    return np.mean(peaks) - nsinfo.divergence.entropy(np.ones(len(peaks)))


def sample(nlive):
    sampler = dynesty.NestedSampler(
        log_likelihood,
        lambda cube: HALF_WIDTH * (2 * cube - 1),
        NDIM,
        nlive=nlive,
        bootstrap=0,
        enlarge=1.5,
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(dlogz=0.1, print_func=nsinfo.live_view(sampler))
    return nsinfo.load(sampler, name="Six peaks")


def draw(positions, information, title):
    figure = Figure(figsize=(6, 5), layout="constrained")
    ax = figure.subplots()
    points = ax.scatter(*positions.T, c=information, s=9, linewidths=0)
    figure.colorbar(points, label="Shannon information, ln(posterior / prior) (nats)")
    ax.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    ax.set_title(title, fontsize="medium")
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write tsne_map.png")
    parser.add_argument("--quick", action="store_true", help="use few live points and samples")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    nlive, n_points, steps = (150, 120, 300) if arguments.quick else (1000, 1500, 1000)

    run = sample(nlive)
    summary = nsinfo.analyze(run)
    # t-SNE knows no weights, and would draw the copies of a resampled row as a clump.
    rows = np.unique(
        np.searchsorted(np.cumsum(run.weights), (np.arange(n_points) + 0.5) / n_points)
    )
    tsne = TSNE(perplexity=min(30, n_points / 10), max_iter=steps, random_state=0)
    positions = tsne.fit_transform(run.samples[rows])

    print(summary, end="\n\n")
    print(f"exact D_KL       {exact_information():.2f} nats")
    print(f"measured D_KL    {summary.D_KL:.2f} nats")
    print(f"the map's KL     {tsne.kl_divergence_:.2f} nats, for {rows.size} samples")
    title = f"The run gained {summary.D_KL} nats; the map loses {tsne.kl_divergence_:.2f}"
    figure = draw(positions, summary.shannon_information[rows], title)
    figure.savefig(arguments.folder / "tsne_map.png", dpi=200)


if __name__ == "__main__":
    main()
