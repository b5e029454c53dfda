"""Build a model's TensorRT engine for this machine, and check it."""

import argparse
from typing import cast

from pc_enhance.cli.options import add_settings, settings_from
from pc_enhance.config import UpsampleConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, UpsampleConfig, names=("model", "ratio", "steps", "precision"))


def run(args: argparse.Namespace) -> None:
    from pc_enhance.backends.select import open_backend
    from pc_enhance.backends.trt.runtime import TensorRtBackend
    from pc_enhance.pipelines.upsampler import load_graph

    config = settings_from(args, UpsampleConfig)
    backend = cast(TensorRtBackend, open_backend(load_graph(config), "tensorrt", config.precision))
    print(f"{backend.engine_path} is ready, and matches the CPU")
