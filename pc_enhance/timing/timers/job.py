"""`pc_enhance upsample` and `complete` on a folder or a bag, from each cloud to the next."""

from time import monotonic
from typing import Any
from unittest.mock import patch

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.timing.case import Figures, Sample, Trial
from pc_enhance.timing.command import as_options, run_command
from pc_enhance.timing.figures import summary
from pc_enhance.timing.storing import store


def prepare(trial: Trial) -> None:
    store(trial.sample, trial.options["clouds"], trial.folder / "in", trial.options["format"])
    trial.sample = Sample([])


def measure(trial: Trial) -> Figures:
    run, spans, folder = trial.pipeline.run, [], trial.folder

    def timed_run(*given: object, **options: object) -> Any:
        start, result = monotonic(), run(*given, **options)
        spans.append((start, monotonic()))
        if result.reason:
            raise CloudError(f"nothing to time: {result.reason}")
        return result

    words = ["complete" if trial.completes else "upsample", folder / "in", folder / "out"]
    words += ["--boxes", folder / "boxes"] if (folder / "boxes").exists() else []
    with (
        patch.object(trial.pipeline, "run", timed_run),
        # The record of a job that is thrown away does not belong in the user's cache.
        patch("pc_enhance.io.jobs.journal.cache_folder", lambda: folder),
    ):
        run_command(*words, *as_options(trial.settings))
    finished, (starts, ends) = monotonic(), np.array(spans).T
    job, inside = finished - ends[0], (ends - starts)[1:].sum()
    return summary(1e3 * np.diff(ends), ends[0] - trial.started) | {
        "clouds": len(spans),
        "mean_ms": 1e3 * job / (len(spans) - 1),
        "io_percent": 100 * (job / inside - 1),
        "whole_s": finished - trial.started,
    }
