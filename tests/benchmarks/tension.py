"""Tension: its calibration on simulated consistent data, where that fails, and its cost."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import stats

import nsinfo
from tests.benchmarks.measuring import fastest, run_of_length
from tests.comparing.linear import consistent_pair, runs_of

PAIRS = 300


def p_values(label, tensions):
    p = np.array([t.p.value for t in tensions if t.p is not None])
    below = " | ".join(f"{np.mean(p < level):.1%}" for level in (0.32, 0.05, 0.01))
    d = np.mean([t.d.value for t in tensions])
    print(f"| {label} | {d:.2f} | {p.size} | {below} | {stats.kstest(p, 'uniform').pvalue:.2g} |")


def bounded_pair(half_width, seed):
    """Return the tension of two consistent unit measurements under a narrow prior."""
    rng = np.random.default_rng([seed, 7])
    a, b = rng.uniform(-half_width, half_width) + rng.standard_normal(2)
    cases = [(a, 1, 0), (b, 1, 0), ((a + b) / 2, 0.5, -((a - b) ** 2) / 4)]
    runs = [truncated(*case, half_width, [seed, i]) for i, case in enumerate(cases)]
    return nsinfo.tension(*runs[:2], joint=runs[2])


def truncated(mean, variance, peak, half_width, seed):
    x = np.random.default_rng(seed).uniform(-half_width, half_width, 20_000)
    volumes = np.full(x.size, -np.log(x.size))
    return nsinfo.from_arrays(x, peak - (x - mean) ** 2 / variance / 2, log_volumes=volumes)


def calibration():
    print("| data | mean d | pairs with a p | p < 0.32 | p < 0.05 | p < 0.01 | KS p |")
    for ndim in (1, 2, 4):
        pairs = (consistent_pair(ndim, seed, nlive=500)[0] for seed in range(PAIRS))
        p_values(f"{ndim}-d, wide prior", [nsinfo.tension(a, b, joint=ab) for a, b, ab in pairs])
    for half_width in (3, 1.5):
        p_values(f"1-d, prior ±{half_width}σ", [bounded_pair(half_width, s) for s in range(PAIRS)])


def scatter():
    names = ("logR", "logI", "logS", "d", "sigma", "Q_DMAP", "gaussian_sigma", "sampled_sigma")
    found = []
    for seed in range(PAIRS):
        (a, b, ab), chi2 = runs_of([[0, 0], [3, 3]], [np.eye(2)] * 2, nlive=500, seed=seed)
        t = nsinfo.tension(a, b, joint=ab)
        estimates = [getattr(t if hasattr(t, name) else t.shift, name) for name in names]
        found.append([(one.value, one.error) if one else (np.nan,) * 2 for one in estimates])
    exact = stats.norm.isf(np.exp(-chi2 / 2) / 2)
    print(f"\nRepeated runs on one pair, with exact sigma {exact:.3f}:")
    for name, (values, errors) in zip(names, np.transpose(found, (1, 2, 0)), strict=True):
        ratio = np.nanstd(values) / np.sqrt(np.nanmean(errors**2))
        print(f"  {name}: mean {np.nanmean(values):.3f}, scatter / error {ratio:.2f}")


def cost():
    arrays = [run_of_length(100_000, seed=i, sigma=s) for i, s in enumerate((1, 1, 0.5**0.5))]
    arrays[2].logL -= 13.5
    arrays[2].births -= 13.5
    frames = [one.anesthetic() for one in arrays]
    runs = [nsinfo.load(frame) for frame in frames]
    print()
    for label, prepare in (
        ("Runs", lambda: [*map(replace, runs)]),
        ("NestedSamples", lambda: frames),
    ):
        separately, _ = fastest(lambda three: [*map(nsinfo.analyze, three)], 30, prepare)
        together, _ = fastest(lambda three: nsinfo.tension(*three[:2], joint=three[2]), 30, prepare)
        print(
            f"Three {label} of 100,000 rows: tension takes {together / separately:.2f} times "
            f"their analyze calls ({together * 1e3:.1f} ms)"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", nsinfo.NsinfoWarning)
    cost()
    calibration()
    scatter()
