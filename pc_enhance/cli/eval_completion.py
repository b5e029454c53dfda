"""The part of `pc_enhance eval` for PCN, ShapeNet-55/34 and KITTI cars."""

import argparse

import torch
from tqdm import tqdm

from pc_enhance.cli.report import print_figures, save_json
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import ConfigError
from pc_enhance.evaluation.completion import scoring
from pc_enhance.evaluation.completion.layouts import Layout, items_of
from pc_enhance.evaluation.completion.protocol import trials
from pc_enhance.models.network import name_of
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.models.weights import load_model


def run(args: argparse.Namespace, config: UpsampleConfig, layout: Layout) -> None:
    net = None if config.model == "auto" else load_model(config.model)
    if not isinstance(net, PointCFormer) or net.config.context:
        raise ConfigError(
            f"{args.path}: a completion data set needs --model with pointcformer weights, "
            "as from pc_enhance train --config pointcformer_pcn"
        )
    if args.report:
        raise ConfigError("--report: a completion data set has no HTML report; use --json")
    if config.backend != "cpu" and torch.cuda.is_available():
        net.cuda()
    items = items_of(args.path, layout, args.split or "test")
    if args.frames and args.frames < len(items):
        items = [items[number * len(items) // args.frames] for number in range(args.frames)]
    library = scoring.pcn_cars(args.reference) if args.reference else None

    shapes = tqdm(items, "scoring", leave=False, unit="shape", disable=None)
    each = (trial for item in shapes for trial in trials(item, layout, net.config.input_points))
    rows = list(scoring.score_trials(net, each, library))
    mean, categories = scoring.overall(rows), scoring.by_category(rows)
    difficulties = scoring.by_difficulty(rows)

    print_figures("category", {**categories, "mean": mean})
    if difficulties:
        print()
        print_figures("difficulty", {**difficulties, "mean": mean})
    if layout == "kitti" and not library:
        print("\nMMD compares with PCN's cars: give their folder as --reference.")
    results = {
        "mean": {name_of(net): mean},
        "by_category": categories,
        "by_difficulty": difficulties,
        "trials": [row._asdict() for row in rows],
    }
    save_json(args.json, results)
