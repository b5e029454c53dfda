"""Reading or writing one point file."""

from functools import partial
from pathlib import Path

from pc_enhance.cloud.records import as_records, coordinates
from pc_enhance.io.files import read_points, write_points
from pc_enhance.timing import file_peers
from pc_enhance.timing.case import Figures, Sample, Trial
from pc_enhance.timing.figures import fastest, timed


def prepare(trial: Trial) -> None:
    if not trial.options["writes"]:
        write_points(_path(trial), trial.sample.clouds[0], encoding=trial.options["encoding"])
        trial.sample = Sample([])


def measure(trial: Trial) -> Figures:
    path, encoding = _path(trial), trial.options["encoding"]
    if trial.options["writes"]:
        (cloud,) = trial.sample.clouds
        figures = timed(trial, partial(write_points, path, cloud, encoding=encoding))
        return figures | fastest(trial, file_peers.writers(path, cloud, encoding))
    # The sum makes a file that is only mapped count as read. The peers have it too.
    figures = timed(trial, lambda: coordinates(as_records(read_points(path)))[0].sum())
    peers = file_peers.readers(path).items()
    return figures | fastest(trial, {n: partial(lambda x: x().sum(), x) for n, x in peers})


def _path(trial: Trial) -> Path:
    return trial.folder / f"cloud.{trial.options['format']}"
