"""Densify a point file, a bag, or a folder of them.

Each output holds the measured points, unchanged and in order, then the generated ones.
"""

import argparse
from typing import Any

from pc_enhance.cli.jobs import add_job_arguments, run_jobs
from pc_enhance.cli.options import add_settings, settings_from
from pc_enhance.config import UpsampleConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser, boxes="Densify only inside these:")
    add_settings(parser, UpsampleConfig)


def run(args: argparse.Namespace) -> int:
    config = settings_from(args, UpsampleConfig)

    def load() -> Any:
        from pc_enhance.pipelines.upsampler import Upsampler

        upsampler = Upsampler(**dict(config))
        return lambda points, boxes: upsampler.run(points, boxes=boxes and boxes.array)

    return run_jobs(args, load)
