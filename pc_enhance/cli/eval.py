"""Score a model on withheld beams or on shapes, beside the non-learned baselines.

A full scan is thinned to one beam in RATIO, densified, and compared with the beams left out.
Shapes are meshes, or test sets laid out as PU-GAN's and PU1K's are: see docs/pufm.md.
"""

import argparse
from pathlib import Path

from pc_enhance.cli.options import add_columns, add_json, add_settings, settings_from
from pc_enhance.cli.report import print_table, save_json
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import ConfigError

_SETTINGS = (
    *("model", "ratio", "backend", "precision", "steps"),
    *("min_confidence", "denoise", "whole_cloud"),
)
_COLUMNS = {
    "f_score": ("F-score", ".3f"),
    "recall": ("recall", ".3f"),
    "precision": ("precision", ".3f"),
    "ghost_percent": ("ghosts, %", ".2f"),
    "cd_e3": ("CD, 1e-3", ".4f"),
    "hd_e3": ("HD, 1e-3", ".3f"),
    "p2f_e3": ("P2F, 1e-3", ".3f"),
    "cd_over_input": ("CD over the input's", ".3f"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, help="A full scan or a mesh, a folder of them, or a test set's folder."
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
    add_columns(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from pc_enhance.evaluation import baselines
    from pc_enhance.evaluation.cases import load_cases
    from pc_enhance.evaluation.comparison import compare, mean_figures, model_method
    from pc_enhance.evaluation.shapes import holds_shapes, load_shapes
    from pc_enhance.pipelines.loading import lidar_ratio

    config, paper = settings_from(args, UpsampleConfig), args.protocol == "paper"
    if not 0 <= args.noise <= 1:
        raise ConfigError(f"--noise must be from 0 to 1, not {args.noise}")
    if on_shapes := holds_shapes(args.path):
        name, method = model_method(config, "surface", paper)
        methods = {**baselines.for_shapes(config.ratio), name: method}
        shapes = load_shapes(args.path, config.ratio)
        cases = tqdm(
            (s.with_noise(args.noise)._replace(paper=paper) for s in shapes),
            disable=None,
            leave=False,
        )
    else:
        if paper or args.noise:
            raise ConfigError(f"{args.path}: holds no shapes, which --protocol and --noise need")
        if lidar_ratio(config.ratio) != config.ratio:
            raise ConfigError(f"ratio: beams are withheld at 2, 4 or 8, not {config.ratio}")
        name, method = model_method(config, "lidar", False)
        methods = {**baselines.baselines(config.ratio), name: method}
        cases = tqdm(load_cases(args.path, config.ratio, args.columns), disable=None, leave=False)
    scores = compare(methods, cases)

    means = {method: mean_figures(by_case) for method, by_case in scores.items()}
    shown = {figure: _COLUMNS[figure] for figure in _COLUMNS if figure in means[name]}
    print_table(
        ["method", *(title for title, _ in shown.values())],
        [[m, *(format(row[f], shown[f][1]) for f in shown)] for m, row in means.items()],
    )
    figure, best, text = (
        ("cd_e3", min, "lowest CD on {} of {} shapes")
        if on_shapes
        else ("f_score", max, "highest F-score on {} of {} scans")
    )
    wins = sum(best(scores, key=lambda m: scores[m][case][figure]) == name for case in scores[name])
    print(f"\n{name} has the {text.format(wins, len(scores[name]))}.")
    save_json(args.json, {"mean": means, "scans": scores})
