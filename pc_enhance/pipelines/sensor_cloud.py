"""A cloud's valid records, and what the geometry needs from them as tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pc_enhance.cloud import records as fields
from pc_enhance.errors import CloudError
from pc_enhance.pipelines.beams.lines import MAX_BEAMS, OFF_BEAM
from pc_enhance.pipelines.beams.scan import Scan, resolve_scan
from pc_enhance.pipelines.pose import Pose
from pc_enhance.pipelines.stages import Stage, direct

#: Over twice the largest sweep of any spinning sensor: 128 beams, 3,600 columns, three returns.
MAX_POINTS = 4_000_000
FEWEST_POINTS = 64


@dataclass(frozen=True)
class SensorCloud:
    records: np.ndarray  # the valid points, untouched
    pose: Pose
    values: np.ndarray  # (4, N) float32: x, y, z from the sensor along the cloud's axes; intensity
    hints: list[np.ndarray]  # guesses at each point's beam
    grid: tuple[int, int] | None  # the height and width of an organized cloud

    @staticmethod
    def of(points: np.ndarray, origin: Sequence[float] | None = None) -> "SensorCloud":
        points = np.asarray(points)
        records = fields.as_records(points)
        if len(records) > MAX_POINTS:
            raise CloudError(f"the cloud has {len(records):,} points; the limit is {MAX_POINTS:,}")
        rows = np.flatnonzero(fields.has_return(records))
        if len(rows) < len(records):
            records = fields.take(records, rows)

        pose = Pose.of(origin)
        centre = pose.position
        values = np.zeros((4, len(records)), np.float32)
        intensity = fields.intensity(records)
        with np.errstate(over="ignore", invalid="ignore"):
            for axis, column in enumerate(fields.coordinates(records)):
                # In float64, since a world frame's origin may be kilometres away.
                values[axis] = column.astype(np.float64) - centre[axis] if centre[axis] else column
            if intensity is not None:
                values[3] = intensity
        np.clip(values[:3], -1e9, 1e9, out=values[:3])
        grid = fields.grid_shape(points)
        return SensorCloud(records, pose, values, _hints(records, grid, rows), grid)

    @property
    def origin(self) -> np.ndarray:
        """(3,) float64: the sensor, in the cloud's frame."""
        return self.pose.position

    def local(self, rows: np.ndarray) -> np.ndarray:
        """(3, M) float64: those points from the sensor, with every digit that they have."""
        columns = [column[rows] for column in fields.coordinates(self.records)]
        return np.array(columns, np.float64) - self.origin[:, None]

    def around(self, centre: np.ndarray, scale: float) -> np.ndarray:
        """(3, N) float32: the points from `centre`, itself from the sensor, over `scale`."""
        xyz = np.empty((3, len(self.records)), np.float32)
        with np.errstate(over="ignore"):
            for axis, column in enumerate(fields.coordinates(self.records)):
                xyz[axis] = (
                    np.subtract(column, self.origin[axis] + centre[axis], dtype=float) / scale
                )
        return xyz.clip(-1e9, 1e9, out=xyz)

    def in_frame(self, xyz: np.ndarray) -> np.ndarray:
        """Points (3, M) from the sensor, in the cloud's own frame."""
        return xyz + self.origin[:, None] if self.origin.any() else xyz

    def scan(
        self,
        upload: Callable[[Tensor], Tensor] = Tensor.cpu,
        stage: Stage = direct,
        padded: Callable[[int], int] = int,
    ) -> Scan | None:
        """Its beams, if it has any, along the sensor's own axes."""
        if len(self.records) < FEWEST_POINTS:
            return None
        spare = (0, padded(len(self.records)) - len(self.records))

        def on_device(array: np.ndarray, filler: int) -> Tensor:
            return torch.nn.functional.pad(upload(torch.from_numpy(array)), spare, value=filler)

        xyz, intensity = self.pose.to_sensor_axes(self.values[:3]), self.values[3]
        hints = [on_device(hint, OFF_BEAM) for hint in self.hints]
        return resolve_scan(on_device(xyz, 0), on_device(intensity, 0), hints, stage, padded)


def _hints(records: np.ndarray, grid: tuple[int, int] | None, rows: np.ndarray) -> list[np.ndarray]:
    hints = []
    ring = fields.ring(records)
    if ring is not None and len(ring) and 0 <= ring.min() < ring.max() < MAX_BEAMS:
        hints.append(ring.astype(np.int64))
    if grid and min(grid) <= MAX_BEAMS:
        # Ouster writes a beam to a row and Velodyne to a column: the shorter side counts beams.
        hints.append(rows // grid[1] if grid[0] <= grid[1] else rows % grid[1])
    return hints
