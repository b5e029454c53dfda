"""The figures that every timer reports."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from time import monotonic

import numpy as np

from pc_enhance.evaluation.yardstick import times_ms
from pc_enhance.ros.harness.node_process import memory_mb
from pc_enhance.timing.case import Figures, Trial


def summary(times: Sequence[float] | np.ndarray, startup_s: float) -> Figures:
    """With this process's peak memory so far, so call it before any peer runs."""
    median, slow = np.percentile(times, [50, 99]).tolist() if len(times) else (np.nan, np.nan)
    # Unlike getrusage's peak, this one is not inherited from the parent.
    peak = memory_mb(os.getpid(), "VmHWM")
    spread = {"runs": len(times), "median_ms": median, "p99_ms": slow}
    return spread | {"resident_mb": peak, "startup_s": startup_s}


def timed(trial: Trial, function: Callable[[], object]) -> Figures:
    """The first call counts as start-up."""
    function()
    startup_s = monotonic() - trial.started
    return summary(times_ms(function, trial.runs, 0, trial.seconds), startup_s)


def fastest(trial: Trial, peers: Mapping[str, Callable[[], object]]) -> Figures:
    """Among those that are installed."""
    medians = {}
    for name, peer in peers.items():
        with suppress(ImportError):
            times = times_ms(peer, trial.runs, 1, trial.seconds / 3)
            medians[name] = float(np.median(times))
    best = min(medians, key=medians.__getitem__, default=None)
    return {"peer": best, "peer_ms": medians[best]} if best else {}
