"""Find out whether a model helps on your data, without labels.

It withholds some of each scan's own beams, and scores the model against them beside non-learned
baselines. It prints a table, and writes JSON and an HTML report. It also scores shapes and
completion data sets: see docs/evaluate.md.
"""

import argparse
from pathlib import Path

from pc_enhance.cli.options import add_columns, add_settings, add_topic, settings_from
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import ConfigError

_SETTINGS = (
    *("model", "ratio", "backend", "precision", "steps"),
    *("min_confidence", "denoise", "whole_cloud", "origin"),
)
_FRAMES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, help="A bag, a scan or a mesh, a folder of them, or a test set."
    )
    add_topic(parser)
    parser.add_argument(
        "--frames",
        type=int,
        metavar="N",
        help=f"Score this many, evenly spread. Default: {_FRAMES}, or all files of a plain folder.",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="Default: NAME_eval.html, beside the JSON."
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="Default: NAME_eval.json, beside the report."
    )
    add_settings(parser, UpsampleConfig, _SETTINGS)
    parser.add_argument(
        "--protocol",
        choices=("product", "paper"),
        default="product",
        help="For shapes: paper lets PUFM move every point, and scores as its authors do.",
    )
    parser.add_argument(
        "--noise",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="For shapes: add Gaussian noise of this share of the radius to the input.",
    )
    parser.add_argument(
        "--split", choices=("train", "val", "test"), help="Of PCN or ShapeNet. Default: test."
    )
    parser.add_argument(
        "--reference", type=Path, metavar="DIR", help="PCN's folder, for the MMD of KITTI cars."
    )
    add_columns(parser)


def run(args: argparse.Namespace) -> None:
    config = settings_from(args, UpsampleConfig)
    if not 0 <= args.noise <= 1:
        raise ConfigError(f"--noise must be from 0 to 1, not {args.noise}")
    if args.frames is not None and args.frames < 1:
        raise ConfigError(f"--frames must be 1 or more, not {args.frames}")
    for option, path in (("--json", args.json), ("--report", args.report)):
        _check_output(option, path)

    from pc_enhance.evaluation.completion.layouts import layout_of

    if layout := layout_of(args.path):
        from pc_enhance.cli import eval_completion

        eval_completion.run(args, config, layout)
    elif args.split or args.reference:
        raise ConfigError(f"{args.path}: --split and --reference are for completion data sets")
    else:
        from pc_enhance.cli import eval_densifying

        eval_densifying.run(args, config, _FRAMES)


def _check_output(option: str, path: Path | None) -> None:
    from pc_enhance.io.bags.model import BAG_SUFFIXES
    from pc_enhance.io.files import SUFFIXES

    if path and path.is_dir():
        raise ConfigError(f"{path}: is a folder, and {option} needs a file's name")
    if path and path.exists() and path.suffix.lower() in SUFFIXES + BAG_SUFFIXES:
        raise ConfigError(f"{path}: may hold clouds, so {option} does not replace it")
