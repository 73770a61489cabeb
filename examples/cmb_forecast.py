"""Forecast what a CMB-like experiment teaches about six parameters, then sample it and compare.

Run as ``python examples/cmb_forecast.py FOLDER [--quick]``.
"""

import argparse
from pathlib import Path

import dynesty
import numpy as np
from matplotlib.figure import Figure

import nsinfo
from nsinfo import divergence

# The uniform prior's range, a fiducial value well inside it, and the experiment's width.
PARAMETERS = {
    "ombh2": ((0.005, 0.1), 0.0224, 0.0001),
    "omch2": ((0.001, 0.99), 0.12, 0.001),
    "H0": ((20, 100), 67.4, 0.5),
    "logA": ((1.61, 3.91), 3.04, 0.01),
    "ns": ((0.8, 1.2), 0.965, 0.004),
    "tau": ((0.01, 0.8), 0.054, 0.007),
}
BOUNDS, FIDUCIAL, SIGMA = map(np.array, zip(*PARAMETERS.values(), strict=True))
PRIOR = dict(zip(PARAMETERS, BOUNDS, strict=True))
RANGES = BOUNDS[:, 1] - BOUNDS[:, 0]


def log_likelihood(point):
    pull = (point - FIDUCIAL) / SIGMA
    return -0.5 * pull @ pull


def sample(nlive):
    sampler = dynesty.NestedSampler(
        log_likelihood,
        lambda cube: BOUNDS[:, 0] + RANGES * cube,
        len(PARAMETERS),
        nlive=nlive,
        bound="single",
        bootstrap=0,
        enlarge=2.5,
        rstate=np.random.default_rng(0),
    )
    sampler.run_nested(dlogz=0.1, print_func=nsinfo.live_view(sampler))
    return nsinfo.load(sampler, names=list(PARAMETERS), name="CMB-like experiment")


def draw(rule, forecast, measured):
    figure = Figure(figsize=(6, 2.4), layout="constrained")
    ax = figure.subplots()
    methods = ["rule of thumb", "Fisher forecast", "measured"]
    bars = ax.barh(methods, [rule, forecast, measured.value], color=["0.7", "C9", "C0"])
    ax.errorbar(measured.value, "measured", xerr=measured.error, color="black", capsize=3)
    ax.bar_label(bars, [f"{rule:.1f}", f"{forecast:.1f}", f"{measured:.1f}"], padding=12)
    ax.set(xlabel=r"information gained, $\mathcal{D}_\mathrm{KL}$ (nats)", xlim=(0, 1.2 * rule))
    ax.invert_yaxis()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where to write cmb_forecast.png")
    parser.add_argument("--quick", action="store_true", help="use few live points")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    rule = divergence.volume_ratio(RANGES, SIGMA)
    forecast = divergence.forecast(np.diag(SIGMA**-2.0), PRIOR, fiducial=FIDUCIAL)
    print(forecast, end="\n\n")
    measured = nsinfo.analyze(sample(nlive=50 if arguments.quick else 500)).D_KL
    print(f"rule of thumb    {rule:.2f} nats: the sum of ln(range / sigma)")
    print(f"Fisher forecast  {forecast.D_KL:.2f} nats: 1.42 less for each parameter")
    print(f"measured         {measured:.2f} nats")
    draw(rule, forecast.D_KL, measured).savefig(arguments.folder / "cmb_forecast.png", dpi=200)


if __name__ == "__main__":
    main()
