"""A pipeline's first and last steps: reading a cloud, and merging new points into it."""

from collections.abc import Sequence

import numpy as np

from pc_enhance.cloud.records import coordinates
from pc_enhance.config.pipeline import PipelineConfig
from pc_enhance.pipelines.generated import NOTHING, Generated
from pc_enhance.pipelines.pace import CLOUD_OVERHEAD, Pace
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch


class Merger:
    """Keeps back from each deadline what merging has lately cost."""

    def __init__(self, config: PipelineConfig) -> None:
        self._config = config
        self._pace = Pace(CLOUD_OVERHEAD)

    def read(
        self, points: np.ndarray, origin: Sequence[float] | None, watch: Stopwatch
    ) -> SensorCloud:
        """The cloud about `origin`, or else about the configured one."""
        sensor = self._config if origin is None else PipelineConfig.checked(origin=origin)
        cloud = SensorCloud.of(points, sensor.origin)
        watch.reserved_ms = self._pace.cost_ms(len(cloud.records))
        watch.lap("read")
        return cloud

    def merge(
        self, cloud: SensorCloud, new: Generated, watch: Stopwatch, moved: Generated = NOTHING
    ) -> np.ndarray:
        """The measured records, of which `moved` take other places, then the new ones."""
        merged = cloud.merged(new.xyz, new.source_index)
        for column, values in zip(coordinates(merged), cloud.in_frame(moved.xyz), strict=True):
            column[moved.source_index] = values
        self._pace.record(len(cloud.records), watch.lap("merge"))
        return merged
