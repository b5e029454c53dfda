"""Spinning LiDARs: where their rays go, and the scans that they write."""

from dataclasses import dataclass, replace

import numpy as np

SCAN_DTYPE = np.dtype(
    [
        ("x", "<f4"),
        ("y", "<f4"),
        ("z", "<f4"),
        ("intensity", "<f4"),
        ("ring", "<u2"),
        ("time", "<f4"),
    ]
)
PERIOD_S = 0.1


@dataclass(frozen=True)
class Lidar:
    elevations: np.ndarray  # degrees, from the top
    columns: int
    max_range: float = 100.0
    range_noise: float = 0.01
    #: For all lasers or each: metres above the cloud's origin, and azimuth lead in columns.
    heights: np.ndarray | float = 0.0
    stagger: np.ndarray | float = 0.0
    #: The part of a turn that it fires in, centred straight ahead.
    share: float = 1.0

    def with_beams(self, beams: np.ndarray) -> "Lidar":
        heights, stagger = (
            np.broadcast_to(each, self.elevations.shape)[beams]
            for each in (self.heights, self.stagger)
        )
        return replace(self, elevations=self.elevations[beams], heights=heights, stagger=stagger)

    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """Origins and unit directions, (columns * beams, 3), in firing order."""
        elevation = np.radians(self.elevations)
        skipped = int(self.columns * (1 - self.share) / 2)
        turns = (
            np.arange(skipped, self.columns - skipped)[:, None] + 0.5 + self.stagger
        ) / self.columns
        azimuth = np.pi - 2 * np.pi * turns
        flat = np.cos(elevation)
        parts = np.broadcast_arrays(
            flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)
        )
        directions = np.stack(parts, -1)
        origins = np.zeros_like(directions)
        origins[..., 2] = self.heights
        return origins.reshape(-1, 3), directions.reshape(-1, 3)

    def record(
        self, distance: np.ndarray, intensity: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The scan for each ray's true distance, which is infinite where nothing returns."""
        ray = np.flatnonzero((distance > 0.5) & (distance < self.max_range))
        origins, directions = (part[ray] for part in self.rays())
        measured = distance[ray] + rng.normal(0, self.range_noise, len(ray))
        column, beam = np.divmod(ray, len(self.elevations))
        scan = np.empty(len(ray), SCAN_DTYPE)
        scan["x"], scan["y"], scan["z"] = (origins + measured[:, None] * directions).T
        scan["intensity"] = intensity[ray]
        scan["ring"] = len(self.elevations) - 1 - beam
        scan["time"] = PERIOD_S * column / self.columns
        return scan


#: Nominal layouts, without any one unit's calibration.
SENSORS = {
    "vlp16": Lidar(np.linspace(15, -15, 16), 1800),
    "hdl32": Lidar(np.linspace(10.67, -30.67, 32), 1080),
    "hdl64": Lidar(
        np.r_[np.linspace(2, -8.33, 32), np.linspace(-8.83, -24.33, 32)],
        2048,
        heights=np.repeat([0.2, 0.12], 32),
    ),
    "os1_128": Lidar(np.linspace(22.5, -22.5, 128), 2048, heights=0.036),
}


def random_lidar(rng: np.random.Generator) -> Lidar:
    """A sensor from 0.09 to 1.6 degrees between beams, evenly spaced or denser at the horizon."""
    gap = np.exp(rng.uniform(np.log(0.09), np.log(1.6)))
    beams = int(min(80, rng.uniform(35, 70) / gap))
    gaps = np.full(beams, gap)
    if rng.random() < 0.3:
        outward = np.abs(np.arange(beams) - beams * rng.uniform(0.3, 0.55)) / beams
        gaps = np.minimum(
            gaps * np.where(outward < rng.uniform(0.15, 0.35), 1, rng.choice([2, 3])), 2.5
        )
        gaps[[*range(3), *range(-3, 0)]] *= rng.uniform(1, 2)
    gaps *= 1 + rng.choice([0, 0.01, 0.04], p=[0.6, 0.3, 0.1]) * rng.normal(size=beams)
    depth = np.cumsum(gaps)
    top = depth[-1] * rng.uniform(0.15, 0.5) + rng.uniform(-6, 2)
    return Lidar(
        (top - depth)[np.abs(top - depth) < 60],
        columns=int(
            rng.choice([512, 900, 1024, 1080, 1800, 2048], p=[0.1, 0.1, 0.25, 0.15, 0.25, 0.15])
        ),
        max_range=rng.uniform(70, 200),
        range_noise=rng.uniform(0.004, 0.025),
        heights=rng.choice([0, 0, 0.036, rng.uniform(-0.05, 0.2)]),
        stagger=rng.random((np.abs(top - depth) < 60).sum()) * rng.choice([0, 1]),
    )
