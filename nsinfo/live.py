"""Running logZ, D_KL and d in the progress bar of a dynesty run."""

import contextlib
import math
import time
from typing import Any

import numpy as np
from tqdm import tqdm

from nsinfo.adapters.load import load
from nsinfo.adapters.objects.dynesty import results_of_sampler
from nsinfo.base.errors import InputError
from nsinfo.base.types import IntArray
from nsinfo.formulas.live_counts import fall_through_plateaus
from nsinfo.statistics.analyze import summarise
from nsinfo.statistics.summary import Summary

# After an update that took t, the next waits t / _TIME_SHARE, however long the run has grown.
_TIME_SHARE = 0.015
_MIN_WAIT = 0.2
_RUNNING_DRAWS = 100
_FINAL_DRAWS = 1000


def live_view(sampler: Any) -> "LiveView":
    """Return a ``print_func`` for dynesty that shows logZ, D_KL and d while it samples.

    The numbers are those of the dead points so far and the present live points. They are marked
    provisional, because a peak that is yet to be found changes them by more than their errors.
    The last line of a run, and of each dynamic batch, is what `analyze` gives at that moment.
    The view only reads the sampler: it uses none of its random numbers and never stops it.

    Parameters
    ----------
    sampler
        The ``NestedSampler`` or ``DynamicNestedSampler`` that is about to run.

    Examples
    --------
    >>> import dynesty, numpy as np, nsinfo
    >>> sampler = dynesty.NestedSampler(
    ...     lambda x: -x @ x / 2, lambda u: 20 * u - 10, 1, 50, rstate=np.random.default_rng(0)
    ... )
    >>> view = nsinfo.live_view(sampler)
    >>> sampler.run_nested(print_func=view)
    >>> view.summary.D_KL.value == nsinfo.analyze(sampler).D_KL.value
    True
    """
    if not hasattr(sampler, "saved_run"):
        raise InputError(
            f"live_view takes a dynesty sampler, not a {type(sampler).__name__}; write "
            "sampler.run_nested(print_func=nsinfo.live_view(sampler))"
        )
    return LiveView(sampler)


class LiveView:
    """dynesty's progress callback, as made by `live_view`.

    Attributes
    ----------
    summary
        The numbers last shown, or None while there are none.
    """

    def __init__(self, sampler: Any) -> None:
        self.summary: Summary | None = None
        self._sampler = sampler
        self._bar: Any = None
        self._due = 0.0
        self._ended_at: tuple[int, int | None] | None = None

    def __call__(
        self, point: Any, niter: int, ncall: int, add_live_it: int | None = None, **status: Any
    ) -> None:
        """Take one iteration's news from dynesty."""
        # No fault here, nor a closed terminal, is worth a run that may have taken days.
        with contextlib.suppress(Exception):
            ended = self._stage_ended(point, add_live_it, status.get("dlogz"))
            if not ended and (time.perf_counter() < self._due or self._adding_live_points()):
                return
            if (niter, add_live_it) == self._ended_at:
                return
            start = time.perf_counter()
            try:
                self._show(self._numbers(ended), niter, _progress(point, ncall, status), ended)
            finally:
                now = time.perf_counter()
                self._due = now + max((now - start) / _TIME_SHARE, _MIN_WAIT)
                self._ended_at = (niter, add_live_it) if ended else None

    def _stage_ended(self, point: Any, add_live_it: int | None, dlogz: float | None) -> bool:
        """Say whether this is the last call of a run or a batch; dynesty does not announce it."""
        sampler = self._sampler
        if _is_dynamic(sampler):
            counts = (sampler.saved_run if sampler.new_run is None else sampler.new_run)["n"]
            return bool(len(counts) and counts[-1] == 1)
        if add_live_it is not None:
            return bool(add_live_it == sampler.nlive)
        # With add_live=False, the last call is the one after which the criterion is met.
        if dlogz is not None and point.delta_logz < 2 * dlogz:
            left = float(np.max(sampler.live_logl)) + point.logvol - point.logz
            if np.logaddexp(0, left) < dlogz:
                self._due = 0.0
        return False

    def _adding_live_points(self) -> bool:
        """Say whether the sampler's record holds only some of its final live points."""
        sampler = self._sampler
        if not _is_dynamic(sampler):
            return bool(sampler.added_live)
        return not len(sampler.saved_run["batch_nlive"]) and bool(sampler.sampler.added_live)

    def _numbers(self, ended: bool) -> str:
        self.summary = None
        try:
            with np.errstate(all="ignore"):
                run = load(_rows_so_far(self._sampler), allow_unfinished=True)
                self.summary = s = summarise(run, _FINAL_DRAWS if ended else _RUNNING_DRAWS, None)
        except Exception as error:
            return f"no estimate ({error})" if ended else "provisional: no estimate yet"
        mark = "" if ended and not run.has("unfinished") else "provisional: "
        return f"{mark}logZ {s.logZ} | D_KL {s.D_KL} | d {s.d}"

    def _show(self, numbers: str, niter: int, progress: str, ended: bool) -> None:
        line = f"{numbers} | iter {niter} | {progress}"
        if self._bar is None:
            self._bar = tqdm(desc=line, bar_format="{desc} | {elapsed}", dynamic_ncols=True)
        else:
            self._bar.set_description_str(line, refresh=not ended)
        if ended:
            bar, self._bar = self._bar, None
            bar.close()


def _is_dynamic(sampler: Any) -> bool:
    return hasattr(sampler, "new_run")


def _progress(point: Any, ncall: int, status: dict[str, Any]) -> str:
    """Return how near dynesty is to stopping, in its own terms."""
    parts = []
    if status.get("nbatch"):
        parts.append(f"batch {status['nbatch']}")
        if math.isfinite(status.get("stop_val") or math.nan):
            parts.append(f"stop {status['stop_val']:.2f}")
    elif status.get("dlogz") is not None:
        side = ">" if point.delta_logz >= status["dlogz"] else "<"
        parts.append(f"dlogz {point.delta_logz:.3g} {side} {status['dlogz']:.3g}")
    return " | ".join([*parts, f"ncall {ncall}"])


def _rows_so_far(sampler: Any) -> dict[str, Any]:
    """Return the sampler's rows with those of its current batch, merged as dynesty will do.

    dynesty merges a batch only after its last call to the view, and row by row in Python.
    """
    saved = results_of_sampler(sampler)
    batch = getattr(sampler, "new_run", None)
    if batch is None or not len(batch["n"]):
        return saved
    new = {
        "logl": [getattr(logl, "val", logl) for logl in batch["logl"]],
        "samples": batch["v"],
        "samples_id": np.add(batch["id"], np.max(saved["samples_id"]) + 1),
        "samples_batch": np.full(len(batch["n"]), sampler.batch + 1),
    }
    order = np.argsort(np.concatenate([saved["logl"], new["logl"]]), kind="stable")
    merged: dict[str, Any] = {
        key: np.concatenate([saved[key], rows])[order] for key, rows in new.items()
    }

    is_new = order >= len(saved["logl"])
    next_new: IntArray = np.cumsum(is_new) - is_new
    next_saved = np.arange(order.size) - next_new
    batch_alive = np.append(saved["logl"], np.inf)[next_saved] > sampler.new_logl_min
    counts = np.append(saved["samples_n"], 0.0)[next_saved]
    counts += np.append(batch["n"], 0)[next_new] * batch_alive
    steps = np.log1p(1 / fall_through_plateaus(merged["logl"], counts))

    log_start = sampler.sampler.logvol_init
    if "logvol_init" in saved:
        log_start = merged["logvol_init"] = _log_start_with_batch(sampler)
    return merged | {"logvol": log_start - np.cumsum(steps), "scale": saved.get("scale")}


def _log_start_with_batch(sampler: Any) -> float:
    """Return the allowed share of the prior, which a batch drawn from the prior measures anew."""
    if sampler.new_logl_min > -np.inf:
        return float(sampler.logvol_init)
    batches = zip(
        sampler.saved_run["batch_nlive"], sampler.saved_run["batch_logl_bounds"], strict=True
    )
    kept = np.array([sum(n for n, (low, _) in batches if low == -np.inf), sampler.new_run["n"][0]])
    drawn = kept / np.exp([sampler.logvol_init, sampler.batch_sampler.logvol_init])
    return float(np.log(kept.sum() / drawn.sum()))
