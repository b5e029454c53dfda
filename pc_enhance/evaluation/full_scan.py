"""A user's scan, made ready for withholding beams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pc_enhance.cloud.records import coordinates, take
from pc_enhance.errors import CloudError
from pc_enhance.evaluation.baselines import find_beams
from pc_enhance.pipelines.beams.recovery import MIN_BEAMS
from pc_enhance.pipelines.recognition import why_degenerate, why_no_beams
from pc_enhance.pipelines.sensor_cloud import SensorCloud


class FullScan(NamedTuple):
    #: The valid points, moved into the sensor's own frame, where ranges and rays are judged.
    records: np.ndarray
    beam: np.ndarray  # of each, from the top, or OFF_BEAM
    beams: int
    spacing: float  # radians

    @staticmethod
    def of(points: np.ndarray, origin: Sequence[float] | None = None) -> "FullScan":
        cloud = SensorCloud.of(points, origin)
        reason = why_degenerate(cloud)
        if reason or not (found := find_beams(cloud)):
            raise CloudError(reason or why_no_beams(cloud))
        scan = found.scan
        records = take(cloud.records, np.arange(len(cloud.records)))
        for column, values in zip(coordinates(records), scan.xyz.numpy(), strict=True):
            column[:] = values
        beams = int(scan.lines.total)
        spacing = -scan.lines.elevation[:beams].diff().median()
        return FullScan(records, scan.lines.beam.numpy(), beams, float(spacing))

    def require_beams_for(self, ratio: int) -> None:
        if self.beams < (needed := (MIN_BEAMS - 1) * ratio + 1):
            raise CloudError(
                f"{self.beams} beams found, and withholding at ratio {ratio} needs {needed}"
            )


def testable_ratio(beams: int, ratio: int) -> int:
    """`ratio`, or a lower one that leaves eight beams: fewer are like no sensor in use."""
    return next((lower for lower in (8, 4) if lower <= ratio and beams >= 7.5 * lower), 2)
