"""Depth images as organized clouds."""

import json
from pathlib import Path

import numpy as np

from pc_enhance.errors import CloudError
from pc_enhance.io.blame import blaming


def unproject(depth: np.ndarray, fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    """(H, W) -> (H, W, 3) with x right, y down and z forward. NaN where the depth is 0."""
    row, column = np.indices(depth.shape)
    z = np.where(depth > 0, depth, np.nan)
    return np.stack([(column - cx) / fx * z, (row - cy) / fy * z, z], -1).astype(np.float32)


def read_depth(path: Path) -> np.ndarray:
    """A 16-bit PNG, beside an intrinsics.json with fx, fy, cx, cy and depth_scale."""
    from PIL import Image

    with blaming(path.with_name("intrinsics.json")):
        try:
            camera = json.loads(path.with_name("intrinsics.json").read_text())
            scale, *intrinsics = (float(camera[k]) for k in ("depth_scale", "fx", "fy", "cx", "cy"))
        except (KeyError, TypeError, ValueError):
            raise CloudError("must give fx, fy, cx, cy and depth_scale as numbers") from None
    with blaming(path), Image.open(path) as image:
        if len(image.getbands()) != 1:
            raise CloudError("is not a depth image: it has several channels")
        depth = np.asarray(image)
    # Some cameras write the largest value for "no return".
    return unproject(np.where(depth < 2**16 - 1, depth / scale, 0), *intrinsics)
