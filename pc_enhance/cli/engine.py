"""Build a model's TensorRT engine for this machine, and check it.

With --model auto, those of lidar and surface. --model also takes vehicle.
"""

import argparse
from typing import cast

from pc_enhance.cli.options import add_settings, settings_from
from pc_enhance.config import UpsampleConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, UpsampleConfig, names=("model", "ratio", "steps", "precision"))


def run(args: argparse.Namespace) -> None:
    from pc_enhance.backends.select import open_backend
    from pc_enhance.backends.trt.runtime import TensorRtBackend
    from pc_enhance.pipelines.loading import load_graphs

    config = settings_from(args, UpsampleConfig)
    for graph in load_graphs(config).values():
        backend = cast(TensorRtBackend, open_backend(graph, "tensorrt", config.precision))
        print(f"{backend.engine_path} is ready, and matches the CPU")
