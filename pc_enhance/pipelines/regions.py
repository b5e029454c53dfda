"""Which new points lie in the region that the user asked for."""

from torch import Tensor

from pc_enhance.config import RegionConfig
from pc_enhance.pipelines.ground import GROUND_BAND_M, height_above_ground


def in_region(
    region: RegionConfig, xyz: Tensor, origin: Tensor, measured: Tensor, usable: Tensor
) -> Tensor:
    """A mask over `xyz` (3, ...). It and `measured` (3, N) are about the sensor, at `origin`."""
    x, y, z = xyz
    squared = x * x + y * y + z * z
    inside = (squared >= region.min_range**2) & (squared <= region.max_range**2)
    if region.crop_box:
        for axis in range(3):
            position = xyz[axis].double() + origin[axis]
            inside &= (position >= region.crop_box[axis]) & (position <= region.crop_box[axis + 3])
    if region.skip_ground:
        inside &= height_above_ground(xyz, measured, usable) > GROUND_BAND_M
    return inside
