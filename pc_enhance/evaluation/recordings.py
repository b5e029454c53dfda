"""Studying a model on a user's own clouds, by withholding part of each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import CloudError, ConfigError
from pc_enhance.evaluation import baselines
from pc_enhance.evaluation.cases import Case
from pc_enhance.evaluation.comparison import model_method
from pc_enhance.evaluation.full_scan import FullScan, testable_ratio
from pc_enhance.evaluation.shapes import Shape
from pc_enhance.evaluation.study import Study
from pc_enhance.evaluation.usable import usable
from pc_enhance.evaluation.yardstick import times_ms
from pc_enhance.io.sources import Frame, Source
from pc_enhance.pipelines.loading import lidar_ratio
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.upsampler import Upsampler

T = TypeVar("T")
_PROBED_FRAMES = 3


def study_recording(source: Source, count: int, config: UpsampleConfig, fixed: bool) -> Study:
    """On `count` frames. Unless the ratio is `fixed`, a sensor of few beams gets a lower one."""
    count, origin, left_out = min(count, len(source)), config.origin, list[str]()
    beams = _probe(source.spread(count), config)
    config = config.model_copy(update={"origin": None})
    frames = with_bar(source.spread(count), count)
    if beams is None:
        ratio = config.ratio
        shapes = usable(
            frames, lambda n, p: Shape.of(n, SensorCloud.of(p, origin), ratio), left_out
        )
        procedure = f"The clouds have no beams, so one point in {ratio} was kept at random, "
        study = study_shapes(shapes, config, False, procedure + "and compared with the whole.")
    else:
        ratio = config.ratio if fixed else testable_ratio(beams, config.ratio)
        cases = usable(frames, lambda n, p: Case.of(n, FullScan.of(p, origin), ratio), left_out)
        procedure = (
            f"{-(-beams // ratio)} of the {beams} beams were densified at ratio {ratio}, and "
            f"compared with the rest. Gaps in real use are {ratio} times narrower."
        )
        study = study_cases(cases, config.model_copy(update={"ratio": ratio}), procedure)
        _run_on_whole_scans(study, config)
    study.left_out = left_out
    return study


def study_cases(cases: Iterable[Case], config: UpsampleConfig, procedure: str) -> Study:
    if lidar_ratio(config.ratio) != config.ratio:
        raise ConfigError(f"ratio: beams are withheld at 2, 4 or 8, not {config.ratio}")
    name, method = model_method(config, "lidar", False)
    study = Study(name, config.ratio, procedure)
    study.run({**baselines.baselines(config.ratio), name: method}, cases)
    return study


def study_shapes(
    shapes: Iterable[Shape], config: UpsampleConfig, all_move: bool, procedure: str
) -> Study:
    name, method = model_method(config, "surface", all_move)
    study = Study(name, config.ratio, procedure)
    study.run({**baselines.for_shapes(config.ratio), name: method}, shapes)
    return study


def with_bar(items: Iterable[T], count: int | None = None) -> Iterator[T]:
    yield from tqdm(items, "scoring", count, leave=False, unit="frame", disable=None)


def _probe(frames: Iterable[Frame], config: UpsampleConfig) -> int | None:
    """The most beams in the first few usable frames; or None, if they are for a surface model."""
    counts, surfaces = [], 0
    upsampler = Upsampler(**dict(config.model_copy(update={"budget": "live"})))
    for frame in frames:
        with suppress(CloudError):
            points = frame.read()
            is_surface = upsampler.run(points).model not in (None, "lidar")
            # A surface model that was named is scored on beams, where there are any.
            if not is_surface or config.model != "auto":
                with suppress(CloudError):
                    counts.append(FullScan.of(points, config.origin).beams)
            surfaces += is_surface
        if max(len(counts), surfaces) == _PROBED_FRAMES:
            break
    return max(counts, default=None if surfaces else 0)


def _run_on_whole_scans(study: Study, config: UpsampleConfig) -> None:
    _, method = model_method(config, "lidar", False)
    times: list[float] = []
    for case, _ in study.examples.values():
        if isinstance(case, Case) and case.whole is not None and case.name not in study.in_use:
            study.in_use[case.name] = method(case.whole)
            times += list(times_ms(partial(method, case.whole), repeats=2, warm_ups=0))
    study.in_use_ms = float(np.median(times))
