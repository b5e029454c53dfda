"""Giving each cloud to the model that suits it."""

import logging
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from pc_enhance.config import UpsampleConfig
from pc_enhance.pipelines.beam_search import Found
from pc_enhance.pipelines.between_beams import BetweenBeams
from pc_enhance.pipelines.cores import conduct
from pc_enhance.pipelines.loading import load_pipeline, model_names
from pc_enhance.pipelines.pace import WholePace
from pc_enhance.pipelines.recognition import Look, is_from_camera, why_degenerate, why_no_beams
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.without_beams import Densified, WithoutBeams

_log = logging.getLogger(__name__)


class Declined(Exception):
    """No model suits the cloud. The message is the reason."""


class Outcome(NamedTuple):
    model: str | None
    cloud: SensorCloud  # about the sensor that the model took
    densified: Densified


class Models:
    def __init__(self, config: UpsampleConfig, on_loading: Callable[[], object]) -> None:
        self._config, self._on_loading = config, on_loading
        self.preferred = load_pipeline(model_names(config)[0], config)
        self._surface: WithoutBeams | None = None
        self._recognising = WholePace()

    def __call__(self, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch) -> Outcome:
        """`boxes` are in the cloud's frame. Raises Declined or OutOfTime."""
        name, pipeline, backend = self.preferred
        # In a hurry, only a cloud that lacks the last frame's beams is looked over.
        may_wait = watch.has_deadline and isinstance(pipeline, BetweenBeams)
        if not (may_wait and len(cloud.records) >= FEWEST_POINTS) and (
            reason := why_degenerate(cloud)
        ):
            raise Declined(reason)
        if isinstance(pipeline, BetweenBeams):
            work = partial(self._between_beams, pipeline, cloud, boxes, watch)
            if outcome := conduct(backend.device, work):
                return outcome
            name, pipeline = "surface", self._load_surface()
            watch.lap("beams")
        return Outcome(name, cloud, pipeline(cloud, cloud.about_sensor(boxes), watch))

    def _between_beams(
        self, pipeline: BetweenBeams, cloud: SensorCloud, boxes: np.ndarray | None, watch: Stopwatch
    ) -> Outcome | None:
        """None if the cloud is for `surface`."""
        find = partial(self._find_beams, pipeline, Look(cloud), watch)
        found = self._recognising.run(watch, len(cloud.records), find)
        if isinstance(found, str):
            raise Declined(found)
        if not found:
            return None
        new = pipeline.densify(found, found.cloud.about_sensor(boxes), watch)
        return Outcome(self.preferred.name, found.cloud, Densified(new))

    def _find_beams(
        self, pipeline: BetweenBeams, look: Look, watch: Stopwatch
    ) -> Found | str | None:
        """Its beams; or why no model suits it; or None, for `surface`."""
        if watch.has_deadline and (
            known := pipeline.find_again(look.cloud) or why_degenerate(look.cloud)
        ):
            return known
        if self._config.model != "auto":
            return pipeline.find(look, True, watch) or why_no_beams(look.cloud)
        if is_from_camera(look.cloud):
            return None
        return pipeline.find(look, False, watch) or look.why_not_a_surface()

    def _load_surface(self) -> WithoutBeams:
        if not self._surface:
            _log.info("model=auto takes surface for clouds without beams")
            self._on_loading()
            self._surface = cast(WithoutBeams, load_pipeline("surface", self._config).pipeline)
        return self._surface
