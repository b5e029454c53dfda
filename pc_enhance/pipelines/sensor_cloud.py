"""A cloud's valid records, and what the geometry needs from them as tensors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pc_enhance.cloud import autoware
from pc_enhance.cloud import records as fields
from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import MAX_BEAMS, MAX_POINTS
from pc_enhance.errors import CloudError
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.beams.polar import to_polar
from pc_enhance.pipelines.beams.scan import Returns, Scan, resolve_scan
from pc_enhance.pipelines.cells import spread_rows
from pc_enhance.pipelines.neighbours import Neighbours
from pc_enhance.pipelines.stages import Stage, direct

FEWEST_POINTS = 64
_PROBES = 1024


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
        # Before anything is copied.
        if (count := math.prod(points.shape[: None if points.dtype.names else -1])) > MAX_POINTS:
            raise CloudError(f"the cloud has {count:,} points; the limit is {MAX_POINTS:,}")
        records = fields.as_records(points)
        rows = np.flatnonzero(fields.has_return(records))
        if len(rows) < len(records):
            records = fields.take(records, rows)

        pose = Pose.of(origin)
        values = np.zeros((4, len(records)), np.float32)
        _fill(values[:3], records, pose.position)
        if (intensity := fields.intensity(records)) is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                values[3] = intensity
        grid = fields.grid_shape(points)
        return SensorCloud(records, pose, values, _hints(records, grid, rows), grid)

    @property
    def origin(self) -> np.ndarray:
        """(3,) float64: the sensor, in the cloud's frame."""
        return self.pose.position

    def seen_from(self, pose: Pose) -> "SensorCloud":
        values = self.values.copy()
        _fill(values[:3], self.records, pose.position)
        return replace(self, pose=pose, values=values)

    @cached_property
    def probes(self) -> np.ndarray:
        """(3, P) float64: a sample of the points, from the sensor, with all their digits."""
        rows = spread_rows(len(self.records), _PROBES).numpy()
        columns = [column[rows] for column in fields.coordinates(self.records)]
        return np.array(columns, np.float64) - self.origin[:, None]

    @cached_property
    def middle(self) -> np.ndarray:
        """(3,): the median point, from the sensor."""
        return np.sort(self.probes, 1)[:, self.probes.shape[1] // 2]

    @cached_property
    def size(self) -> float:
        """Three points in four are this near to `middle`, along every axis."""
        distances = np.abs(self.probes - self.middle[:, None]).max(0)
        return float(np.sort(distances)[3 * len(distances) // 4])

    @cached_property
    def neighbours(self) -> Neighbours:
        """Among the points from `middle`."""
        return Neighbours(self.centred(), self.size)

    def centred(self, scale: float = 1) -> np.ndarray:
        """(3, N) float32: the points from `middle`, over `scale`."""
        xyz = np.empty((3, len(self.records)), np.float32)
        _fill(xyz, self.records, self.origin + self.middle, scale)
        return xyz

    def about_sensor(self, boxes: np.ndarray | None) -> np.ndarray | None:
        """Boxes (M, 7) in the cloud's frame, moved as `values` are."""
        return None if boxes is None else boxes - np.r_[self.origin, np.zeros(4)]

    def in_frame(self, xyz: np.ndarray) -> np.ndarray:
        """Points (3, M) from the sensor, in the cloud's own frame."""
        return xyz + self.origin[:, None] if self.origin.any() else xyz

    def merged(self, xyz: np.ndarray, source_index: np.ndarray) -> np.ndarray:
        """The records, then new ones like their sources, at `xyz` (3, M) from the sensor."""
        merged = fields.with_generated(self.records, self.in_frame(xyz), source_index)
        if autoware.has_polar(merged):
            autoware.correct_polar(merged, len(self.records), self.pose)
        return merged

    def scan(self) -> Scan | None:
        """Its beams about the given pose, if it has any, along the axes of `returns`."""
        if len(self.records) < FEWEST_POINTS:
            return None
        xyz, intensity, _, hints = self.returns()
        return resolve_scan(xyz, intensity, hints)

    def returns(
        self,
        upload: Callable[[Tensor], Tensor] = Tensor.cpu,
        stage: Stage = direct,
        padded: Callable[[int], int] = int,
    ) -> Returns:
        """Along the sensor's own axes, but upright: the network knows the ground from the sky."""
        spare = (0, padded(len(self.records)) - len(self.records))

        def on_device(array: np.ndarray, filler: int) -> Tensor:
            tensor = upload(torch.from_numpy(array))
            return torch.nn.functional.pad(tensor, spare, value=filler) if any(spare) else tensor

        xyz = on_device(self.pose.upright().to_sensor_axes(self.values[:3]), 0)
        hints = [on_device(hint, OFF_BEAM) for hint in self.hints]
        return Returns(xyz, on_device(self.values[3], 0), stage(to_polar, xyz), hints)


def _fill(xyz: np.ndarray, records: np.ndarray, centre: np.ndarray, scale: float = 1) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        for row, column, start in zip(xyz, fields.coordinates(records), centre, strict=True):
            # In float64, since a world frame's origin may be kilometres away.
            moved = np.subtract(column, start, dtype=float) if start else column
            row[:] = moved if scale == 1 else moved / scale
    xyz.clip(-1e9, 1e9, out=xyz)


def _hints(records: np.ndarray, grid: tuple[int, int] | None, rows: np.ndarray) -> list[np.ndarray]:
    lasers = fields.laser_numbers(records)
    hints = [] if lasers is None else [lasers]
    if grid and min(grid) <= MAX_BEAMS:
        # Ouster writes a beam to a row and Velodyne to a column: the shorter side counts beams.
        hints.append(rows // grid[1] if grid[0] <= grid[1] else rows % grid[1])
    return hints
