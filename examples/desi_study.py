"""A complete study, from sampling to LaTeX tables, on the DESI DR2 BAO data.

Is evolving dark energy preferred to ΛCDM, and how much does that depend on the prior? Does DESI,
calibrated by nucleosynthesis, agree with the distance ladder?

    python examples/desi_study.py OUTPUT_FOLDER
"""

import argparse
from pathlib import Path

import dynesty
import numpy as np

import nsinfo
from nsinfo.demo import PROBLEMS


def sample(name: str, nlive: int) -> nsinfo.Run:
    """Sample one problem. Your own likelihood and prior transform go here."""
    problem = PROBLEMS[name]
    sampler = dynesty.NestedSampler(
        problem.log_likelihood,
        problem.prior_transform,
        ndim=len(problem.bounds),
        nlive=nlive,
        bootstrap=0,
        enlarge=1.5,
        rstate=np.random.default_rng(list(name.encode())),
    )
    sampler.run_nested(dlogz=0.05, print_func=nsinfo.live_view(sampler))
    run = nsinfo.load(sampler, name=problem.title, names=list(problem.bounds))
    for finding in nsinfo.diagnose(run):
        print(finding.about(run.name))
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("output", type=Path, help="the folder for the tables")
    parser.add_argument("--nlive", type=int, default=500)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    runs = {name: sample(name, arguments.nlive) for name in PROBLEMS}

    # The Occam penalty depends on the prior, so a careful paper shows by how much.
    nearer_lcdm = nsinfo.reweight(runs["w0wa"], cut=lambda p: np.abs(p["w0"] + 1) < 1)
    results = {
        "lcdm": nsinfo.analyze(runs["lcdm"]),
        "models": nsinfo.compare(
            {"LCDM": runs["lcdm"], "w0wa": runs["w0wa"], "w0wa, -2 < w0 < 0": nearer_lcdm}
        ),
        "hubble": nsinfo.tension(runs["desi+bbn"], runs["sh0es"], joint=runs["desi+bbn+sh0es"]),
    }
    for name, result in results.items():
        print(f"\n{result}")
        (arguments.output / f"{name}.tex").write_text(result.to_latex(), encoding="utf-8")


if __name__ == "__main__":
    main()
