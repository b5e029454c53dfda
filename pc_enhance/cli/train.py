"""Adapt lidar to your own sensor with --data, or train any model from a config.

Run the same command again to resume a run that was stopped. Under torchrun, the processes share
each batch.
"""

import argparse
import logging
import shlex
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, get_args

from pc_enhance.cli.options import add_columns, add_settings, add_topic, settings_from
from pc_enhance.cli.report import print_figures
from pc_enhance.config import LidarRatio, UpsampleConfig
from pc_enhance.errors import ConfigError

if TYPE_CHECKING:
    from pc_enhance.training.adapting import Adapted

_FOR_DATA = ("ratio", "minutes", "origin", "topic", "columns")
_MINUTES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--data", type=Path, metavar="BAG", help="A bag, or a folder of scans, to adapt lidar to."
    )
    what.add_argument("--config", help="A YAML file, or a shipped config. Default: lidar.")
    parser.add_argument(
        "--data-root",
        type=Path,
        metavar="DIR",
        help="The folder that the config's paths are under. Default: the current one.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="The folder for the checkpoint and the weights. Default: runs/CONFIG or runs/BAG.",
    )
    parser.add_argument(
        "--start-from",
        metavar="WEIGHTS",
        help="A weight file to go on from. With --data the default is the shipped lidar, and "
        "nothing learns from the simulator and your data alone.",
    )
    parser.add_argument(
        "--ratio",
        type=int,
        choices=get_args(LidarRatio),
        help="The ratio that the adapted weights will run at. Default: 4.",
    )
    parser.add_argument(
        "--minutes", type=float, help=f"The most time to adapt for. Default: {_MINUTES}."
    )
    add_settings(parser, UpsampleConfig, ["origin"])
    add_topic(parser)
    add_columns(parser)


def run(args: argparse.Namespace) -> None:
    started = monotonic()
    given = [name for name in _FOR_DATA if getattr(args, name, None) is not None]
    if given and not args.data:
        raise ConfigError(f"--{given[0].replace('_', '-')} goes with --data")
    if args.data and args.data_root:
        raise ConfigError("--data-root goes with --config")
    if args.minutes is not None and not args.minutes > 0:
        raise ConfigError(f"--minutes must be over 0, not {args.minutes}")

    from pc_enhance.training import team

    with team.joined():
        if team.rank():
            logging.getLogger("pc_enhance").setLevel(logging.ERROR)
        if args.data:
            _adapt(args, started + 60 * (args.minutes or _MINUTES))
        else:
            _train(args)


def _train(args: argparse.Namespace) -> None:
    from pc_enhance.training import team
    from pc_enhance.training.recipe import load_recipe
    from pc_enhance.training.trainer import train

    config = args.config or "lidar"
    recipe = load_recipe(config)
    if args.start_from:
        start = None if args.start_from == "nothing" else args.start_from
        recipe = recipe.model_copy(update={"start_from": start})
    weights = train(recipe, args.data_root or Path(), args.out or Path("runs", Path(config).stem))
    team.from_first(lambda: print(weights))


def _adapt(args: argparse.Namespace, deadline: float) -> None:
    from pc_enhance.io.sources import open_source
    from pc_enhance.training import team
    from pc_enhance.training.adapting import adapt
    from pc_enhance.training.splitting import split

    args.ratio = args.ratio or UpsampleConfig.checked().ratio
    origin = settings_from(args, UpsampleConfig).origin
    with open_source(args.data, args.topic, args.columns) as source:
        frames, topic = split(args.data, source, origin), getattr(source, "topic", None)
    folder = args.out or Path("runs", args.data.resolve().stem)
    adapted = adapt(frames, args.start_from or "lidar", args.ratio, folder, deadline)
    team.from_first(lambda: _report(adapted, topic, args.ratio))


def _report(adapted: "Adapted", topic: str | None, ratio: int) -> None:
    verdict, model = adapted
    kept = -(-verdict.beams // verdict.ratio)
    print(f"From {kept} of the {verdict.beams} beams, on frames that were not trained on:\n")
    print_figures("weights", {"before": verdict.before, "after": verdict.after})
    print(
        f"\nExpect this change only on a sensor with about {kept} of these beams. On all "
        f"{verdict.beams}, no return can check a new point, so the weights were held to their "
        f"earlier answers: {verdict.agreement:.1%} agree.\n"
    )
    if verdict.objection:
        print(f"The new weights are not kept: {verdict.objection}. Go on with the earlier ones:")
    else:
        print("The new weights are better, and are kept. To use them:")
    path = model if model == "lidar" else Path(model).expanduser().resolve()
    words = [f"input:={topic or '/points'}", f"model:={path}", f"ratio:={ratio}"]
    print(f"\n  ros2 launch pc_enhance upsample.launch.py {shlex.join(words)}")
