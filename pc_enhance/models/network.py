"""The kinds of network that a weight file can hold. Each is built from its config alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pc_enhance.config import Settings
from pc_enhance.models.pointcformer.config import PointCFormerConfig, VehicleConfig
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.models.pufm.lidar import LidarConfig, LidarNet
from pc_enhance.models.pufm.surface import SurfaceConfig, SurfaceNet
from pc_enhance.models.pufm.unet import PufmConfig, PufmNet

Network = LidarNet | SurfaceNet | PufmNet | PointCFormer


class Kind(NamedTuple):
    build: Callable[[Any], Network]
    config: type[Settings]


KINDS = {
    "lidar": Kind(LidarNet, LidarConfig),
    "surface": Kind(SurfaceNet, SurfaceConfig),
    "pufm": Kind(PufmNet, PufmConfig),
    "pointcformer": Kind(PointCFormer, PointCFormerConfig),
    "vehicle": Kind(PointCFormer, VehicleConfig),
}


def kind_of(net: Network) -> str:
    return next(name for name, kind in KINDS.items() if type(net.config) is kind.config)


def name_of(net: Network) -> str:
    """What results and trained files call the model."""
    return "pufm_w_attn" if isinstance(net, PufmNet) and net.config.attention else kind_of(net)
