"""A viewpoint that suits a cloud."""

from typing import NamedTuple

import numpy as np

_Z_UP, _OPTICAL_UP = np.array([0, 0, 1.0]), np.array([0, -1.0, 0])


class Camera(NamedTuple):
    eye: np.ndarray
    target: np.ndarray
    up: np.ndarray
    #: Nothing nearer along the view is drawn.
    near: float = 1e-6

    @staticmethod
    def facing(xyz: np.ndarray, new: np.ndarray | None = None) -> "Camera":
        """Behind and above a LiDAR outdoors; beside a depth camera; or around anything else."""
        sample = xyz[:: len(xyz) // 5000 + 1].astype(float) if len(xyz) else np.eye(3)
        middle = np.median(sample, 0)
        most, nearly_all = np.quantile(np.linalg.norm(sample - middle, axis=1), [0.9, 0.99])
        size = float(min(nearly_all, 1.3 * most)) or 1.0
        flat, z = np.hypot(*sample[:, :2].T), sample[:, 2]
        if np.mean(z > 0.7 * flat) > 0.99 and np.linalg.norm(middle) < 10 * size:
            return Camera(middle + 2.9 * size * np.array([0.25, -0.25, -0.93]), middle, _OPTICAL_UP)
        is_outdoors = np.median(flat) > max(2 * np.median(np.abs(z)), 4)
        if is_outdoors and np.linalg.norm(middle) < size:
            # Where the new points, or else all, lie to one side, it turns that way.
            x, y, _ = (new if new is not None and len(new) else sample).T
            azimuth = np.arctan2(y, x)
            heading = np.array([np.cos(azimuth).mean(), np.sin(azimuth).mean(), 0])
            length = np.linalg.norm(heading)
            ahead = heading / length if length > 0.6 else np.array([1.0, 0, 0])
            scale = min(float(np.median(flat)) / 9, 1.5)
            eye = scale * (4.5 * _Z_UP - 7 * ahead)
            return Camera(eye, 6 * scale * ahead, _Z_UP, 8 * scale)
        return Camera(middle + 3.2 * size * np.array([-0.65, -0.6, 0.47]), middle, _Z_UP)

    def project(self, xyz: np.ndarray) -> np.ndarray:
        """(3, N): right and up, as tangents, and the distance along the view."""
        ahead = (self.target - self.eye) / np.linalg.norm(self.target - self.eye)
        right = np.cross(ahead, self.up)
        right /= np.linalg.norm(right)
        u, v, depth = np.stack([right, np.cross(right, ahead), ahead]) @ (xyz - self.eye).T
        return np.stack([u / depth.clip(self.near), v / depth.clip(self.near), depth])
