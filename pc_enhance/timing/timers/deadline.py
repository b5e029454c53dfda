"""`Upsampler` under a deadline of half its usual time."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from pc_enhance.evaluation.yardstick import times_ms
from pc_enhance.timing.case import Figures, Trial
from pc_enhance.timing.figures import summary, timed

_USUAL_RUNS, _LEAST_SHARE = 20, 0.3


def measure(trial: Trial) -> Figures:
    upsampler, clouds = trial.pipeline(**trial.settings), trial.sample.clouds
    turns = cycle(clouds)
    usual = timed(replace(trial, runs=_USUAL_RUNS), lambda: upsampler(next(turns)))
    limit, turns, counts = usual["median_ms"] / 2, cycle(clouds), list[int]()
    whole = [len(upsampler.run(cloud).generated) for cloud in clouds]

    def run() -> None:
        counts.append(len(upsampler.run(next(turns), deadline_ms=limit).generated))

    times = times_ms(run, trial.runs, 0, trial.seconds)
    share = np.divide(counts, np.resize(whole, len(counts)))
    return summary(times, usual["startup_s"]) | {
        "deadline_ms": limit,
        "median_share": float(np.median(share)),
        "late_or_thin_percent": 100 * float(np.mean((times > limit) | (share < _LEAST_SHARE))),
    }
