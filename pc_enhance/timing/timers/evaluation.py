"""`pc_enhance eval` on a folder, from each frame to the next."""

from collections.abc import Iterable, Iterator
from time import monotonic
from unittest.mock import patch

import numpy as np

from pc_enhance.timing.case import Figures, Trial
from pc_enhance.timing.command import as_options, run_command
from pc_enhance.timing.figures import summary
from pc_enhance.timing.storing import store


def prepare(trial: Trial) -> None:
    store(trial.sample, trial.options["clouds"], trial.folder / "in", "pcd")


def measure(trial: Trial) -> Figures:
    stamps, folder = [], trial.folder

    def stamped(frames: Iterable[object], _: int) -> Iterator[object]:
        for frame in frames:
            yield frame
            stamps.append(monotonic())

    with patch("pc_enhance.evaluation.recordings.with_bar", stamped):
        words = ["eval", folder / "in", "--json", folder / "eval.json"]
        run_command(*words, *as_options(trial.settings))
    whole = {"whole_s": monotonic() - trial.started}
    return summary(1e3 * np.diff(stamps), stamps[0] - trial.started) | whole
