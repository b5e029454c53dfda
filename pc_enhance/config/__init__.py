"""The one typed, validated configuration: it feeds the Python API, the command and the nodes."""

from pc_enhance.config.complete import CompleteConfig
from pc_enhance.config.node import NodeConfig
from pc_enhance.config.pipeline import BackendName, PipelineConfig, Precision
from pc_enhance.config.settings import Settings, SettingsT
from pc_enhance.config.upsample import (
    MAX_RATIO,
    Budget,
    LidarRatio,
    LiveUpsampleConfig,
    RegionConfig,
    UpsampleConfig,
)

__all__ = [
    "MAX_RATIO",
    "BackendName",
    "Budget",
    "CompleteConfig",
    "LidarRatio",
    "LiveUpsampleConfig",
    "NodeConfig",
    "PipelineConfig",
    "Precision",
    "RegionConfig",
    "Settings",
    "SettingsT",
    "UpsampleConfig",
]
