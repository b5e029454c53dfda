"""`Upsampler` and `Completer`, from array in to array out."""

from collections.abc import Callable
from itertools import cycle, repeat
from typing import Any

import numpy as np

from pc_enhance.cloud.records import measured, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.timing.case import Figures, Trial
from pc_enhance.timing.figures import fastest, timed


def measure(trial: Trial) -> Figures:
    pipeline = trial.pipeline(**trial.settings)
    models, counts, finding = set(), [], []

    def run(cloud: np.ndarray, boxes: np.ndarray | None) -> None:
        result = pipeline.run(cloud, boxes=boxes)
        if result.reason and not trial.options.get("may_pass_through"):
            raise CloudError(f"nothing to time: {result.reason}")
        models.add(result.model)
        counts.append(len(result.generated))
        finding.append(result.timings.get("find", 0))

    figures = timed(trial, _in_turn(trial, run))
    figures["backend"] = f"{pipeline.backend_name}, {pipeline.precision}"
    figures["new_points"] = float(np.mean(counts))
    if trial.completes and trial.sample.boxes is None:
        figures["proposer_ms"] = float(np.median(finding[1:]))
    peers = _baselines(trial, pipeline.config, models)
    return figures | fastest(trial, {name: _in_turn(trial, peer) for name, peer in peers.items()})


def _in_turn(trial: Trial, method: Callable[..., object]) -> Callable[[], object]:
    pairs = cycle(zip(trial.sample.clouds, trial.sample.boxes or repeat(None), strict=False))
    return lambda: method(*next(pairs))


def _baselines(
    trial: Trial, config: Any, models: set[str | None]
) -> dict[str, Callable[..., object]]:
    from pc_enhance.evaluation.baselines import for_shapes, interpolation
    from pc_enhance.pipelines.loading import lidar_ratio
    from pc_enhance.timing.baselines import mirrored

    if trial.completes:
        return {"mirroring" if trial.sample.boxes else "grid, mirroring": mirrored}
    if models == {None}:
        return {}
    if models == {"lidar"}:
        lines = interpolation(lidar_ratio(config.ratio), 0.1)
        return {"interpolation": lambda cloud, _: lines(cloud)}
    planes = for_shapes(config.ratio)["tangent planes"]
    return {"tangent planes": lambda cloud, _: planes(xyz_of(measured(cloud)))}
