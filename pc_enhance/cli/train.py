"""Train a model from a config.

Run the same command again to resume a run that was stopped.
"""

import argparse
import logging
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", default="lidar", help="A YAML file, or a shipped config. Default: lidar."
    )
    parser.add_argument(
        "--data-root",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="The folder that the config's paths are under. Default: the current one.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="The folder for the checkpoint and the weights. Default: runs/CONFIG.",
    )


def run(args: argparse.Namespace) -> None:
    from pc_enhance.training import team
    from pc_enhance.training.recipe import load_recipe
    from pc_enhance.training.trainer import train

    folder = args.out or Path("runs", Path(args.config).stem)
    with team.joined():
        if team.rank():
            logging.getLogger("pc_enhance").setLevel(logging.ERROR)
        weights = train(load_recipe(args.config), args.data_root, folder)
        if not team.rank():
            print(weights)
