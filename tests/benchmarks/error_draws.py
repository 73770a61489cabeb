"""Error draws against anesthetic: speed, agreement, scaling and memory."""

import tracemalloc
from dataclasses import replace

import nsinfo
from tests.benchmarks.measuring import fastest, run_of_length
from tests.exact import TOTALS


def main():
    arrays = run_of_length(100_000)
    frame, run = arrays.anesthetic(), arrays.run()
    peer, theirs = fastest(lambda _: frame.stats(1000), 2)
    print(f"{len(run)} rows, 1,000 draws. NestedSamples.stats(1000): {peer:.2f} s")
    # `replace` drops what an earlier call left cached on the run.
    for label, prepare in (("a Run", lambda: replace(run)), ("the NestedSamples", lambda: frame)):
        ours, summary = fastest(nsinfo.analyze, 20, prepare)
        print(f"  analyze of {label}: {ours * 1e3:.1f} ms, {peer / ours:.0f} times faster")
    for name, column in zip(TOTALS, ("logZ", "D_KL", "logL_P", "d_G"), strict=True):
        estimate, drawn = getattr(summary, name), theirs[column]
        gap = (estimate.value - drawn.mean()) / drawn.std()
        ratio = estimate.error / drawn.std()
        print(f"  {name}: centre {gap:+.2f} errors from theirs, spread {ratio:.2f} of theirs")

    for n_rows in (10**4, 10**5, 10**6):
        arrays = run_of_length(n_rows, ndim=4)
        loading, run = fastest(lambda _, arrays=arrays: arrays.run(), 3)
        analysing, _ = fastest(nsinfo.analyze, 5, lambda run=run: replace(run))
        print(
            f"{len(run)} rows: from_arrays {loading * 1e3:.1f} ms, analyze {analysing * 1e3:.1f} ms"
        )
    tracemalloc.start()
    nsinfo.analyze(arrays.run(), n_draws=10_000)
    print(f"  with 10,000 draws, both: peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
