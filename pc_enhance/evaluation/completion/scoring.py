"""Running a PointCFormer over a data set's trials, and averaging as the papers do."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from pc_enhance.errors import BackendError, CloudError
from pc_enhance.evaluation.comparison import Figures, mean_figures
from pc_enhance.evaluation.completion import metrics
from pc_enhance.evaluation.completion.layouts import CARS, SPLITS, items_of, layout_of
from pc_enhance.evaluation.completion.protocol import Trial, padded, read_xyz
from pc_enhance.models.pointcformer.network import PointCFormer

_BATCH = 8


class Row(NamedTuple):
    category: str
    name: str
    difficulty: str | None
    figures: Figures


def score_trials(
    net: PointCFormer, trials: Iterable[Trial], library: metrics.Library | None = None
) -> Iterator[Row]:
    """`net` is in eval mode, on any device."""
    trials, device = iter(trials), next(net.parameters()).device
    while batch := list(islice(trials, _BATCH)):
        given = np.stack([padded(trial.given, net.config.input_points) for trial in batch])
        with torch.no_grad():
            outputs = net(torch.from_numpy(given).to(device)).dense.cpu().numpy()
        if not np.isfinite(outputs).all():
            raise BackendError("the model returned NaN or infinity")
        for trial, output in zip(batch, outputs, strict=True):
            figures = metrics.score(trial.given, output, trial.truth)
            if library:
                figures["mmd_e3"] = library.mmd_e3(output)
            yield Row(trial.item.category, trial.item.name, trial.difficulty, figures)


def pcn_cars(path: Path) -> metrics.Library:
    """Those of every split."""
    if layout_of(path) != "pcn":
        raise CloudError(f"{path}: is not PCN's folder, which holds train/complete and the like")
    cars = [item for split in SPLITS for item in items_of(path, "pcn", split, [CARS])]
    return metrics.Library(read_xyz(car.truth) for car in tqdm(cars, "reading", disable=None))


def by_category(rows: Iterable[Row]) -> dict[str, Figures]:
    return {name: _mean(group) for name, group in _grouped(rows, lambda row: row.category).items()}


def by_difficulty(rows: Iterable[Row]) -> dict[str, Figures]:
    groups = _grouped((row for row in rows if row.difficulty), lambda row: str(row.difficulty))
    return {name: overall(group) for name, group in groups.items()}


def overall(rows: Iterable[Row]) -> Figures:
    """Every category counts alike, however many shapes it has."""
    return mean_figures(by_category(rows))


def _mean(rows: list[Row]) -> Figures:
    return mean_figures({str(number): row.figures for number, row in enumerate(rows)})


def _grouped(rows: Iterable[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
