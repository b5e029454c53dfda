"""From a model's name or file to its graph, its back end and its pipeline."""

import logging
from typing import NamedTuple, get_args

from pc_enhance.backends.base import Backend
from pc_enhance.backends.select import open_backend
from pc_enhance.config import LidarRatio, UpsampleConfig
from pc_enhance.errors import ConfigError
from pc_enhance.models.graph import Graph
from pc_enhance.models.network import Network, name_of
from pc_enhance.models.pointcformer.graph import CompletionGraph
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.models.pufm.lidar import LidarNet
from pc_enhance.models.pufm.lidar_graph import LidarGraph
from pc_enhance.models.pufm.surface import SurfaceNet
from pc_enhance.models.pufm.surface_graph import SurfaceGraph
from pc_enhance.models.pufm.unet_graph import PufmGraph
from pc_enhance.models.weights import load_model
from pc_enhance.pipelines.between_beams import BetweenBeams
from pc_enhance.pipelines.by_patches import ByPatches
from pc_enhance.pipelines.on_surfaces import OnSurfaces
from pc_enhance.pipelines.without_beams import WithoutBeams

_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    name: str
    pipeline: BetweenBeams | WithoutBeams
    backend: Backend


def model_names(config: UpsampleConfig) -> tuple[str, ...]:
    """What `config` may run, in order of preference."""
    return ("lidar", "surface") if config.model == "auto" else (config.model,)


def load_completion_graph(model: str) -> CompletionGraph:
    net = load_model(model)
    if not isinstance(net, PointCFormer):
        raise ConfigError(f"model: {model} densifies; give it to upsample, not to complete")
    return CompletionGraph(net)


def load_graphs(config: UpsampleConfig) -> dict[str, Graph]:
    nets = map(load_model, model_names(config))
    return {name_of(net): _graph(net, config) for net in nets}


def load_graph(config: UpsampleConfig) -> Graph:
    """That of the preferred model."""
    return _graph(load_model(model_names(config)[0]), config)


def load_pipeline(model: str, config: UpsampleConfig) -> Loaded:
    net = load_model(model)
    if isinstance(net, PointCFormer):
        raise ConfigError(f"model: {model} completes; give it to complete, not to upsample")
    graph = _graph(net, config)
    backend = open_backend(graph, config.backend, config.precision)
    if isinstance(graph, PufmGraph):
        return Loaded(name_of(net), ByPatches(backend, config, graph), backend)
    if isinstance(graph, SurfaceGraph):
        return Loaded(name_of(net), OnSurfaces(backend, config), backend)
    if (ratio := lidar_ratio(config.ratio)) != config.ratio:
        _log.info("clouds with beams get ratio %d, since lidar takes 2, 4 or 8", ratio)
    return Loaded(
        name_of(net), BetweenBeams(backend, config.model_copy(update={"ratio": ratio})), backend
    )


def lidar_ratio(ratio: int) -> int:
    """The largest of lidar's own that does not exceed `ratio`."""
    return max(own for own in get_args(LidarRatio) if own <= ratio)


def _graph(net: Network, config: UpsampleConfig) -> Graph:
    if isinstance(net, LidarNet):
        return LidarGraph(net, lidar_ratio(config.ratio), config.steps or 1)
    if isinstance(net, SurfaceNet):
        return SurfaceGraph(net)
    if isinstance(net, PointCFormer):
        return CompletionGraph(net)
    return PufmGraph(net, config.steps or PufmGraph.default_steps)
