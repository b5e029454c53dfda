"""Score a model on withheld beams, beside the non-learned baselines.

Each full scan is thinned to one beam in RATIO, densified, and compared with the beams left out.
"""

import argparse
from pathlib import Path

from pc_enhance.cli.options import add_columns, add_json, add_settings, settings_from
from pc_enhance.cli.report import print_table, save_json
from pc_enhance.config import UpsampleConfig

_FORMATS = {"f_score": ".3f", "recall": ".3f", "precision": ".3f", "ghost_percent": ".2f"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, help="A full scan, a folder of them, or a benchmark's folder."
    )
    names = ("model", "ratio", "backend", "precision", "steps", "min_confidence")
    add_settings(parser, UpsampleConfig, names)
    add_columns(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from pc_enhance.cloud.records import xyz_of
    from pc_enhance.evaluation.baselines import baselines
    from pc_enhance.evaluation.cases import load_cases
    from pc_enhance.evaluation.comparison import compare, mean_figures
    from pc_enhance.pipelines.upsampler import Upsampler

    config = settings_from(args, UpsampleConfig)
    upsampler = Upsampler(**dict(config))
    methods = {**baselines(config.ratio), "lidar": lambda points: xyz_of(upsampler(points))}
    cases = load_cases(args.path, config.ratio, args.columns)
    scores = compare(methods, tqdm(cases, unit=" scans", disable=None, leave=False))

    means = {name: mean_figures(by_case) for name, by_case in scores.items()}
    rows = [[name, *map(format, row.values(), _FORMATS.values())] for name, row in means.items()]
    print_table(["method", "F-score", "recall", "precision", "ghosts, %"], rows)
    ours, *theirs = reversed(scores.values())
    wins = sum(all(ours[n]["f_score"] > other[n]["f_score"] for other in theirs) for n in ours)
    print(f"\nlidar has the highest F-score on {wins} of {len(ours)} scans.")
    save_json(args.json, {"mean": means, "scans": scores})
