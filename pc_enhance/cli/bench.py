"""Time each feature through the API, the command and the nodes, beside its fastest peer.

With PATH, it times the models on your own clouds. Times are also given in yardsticks, which vary
less between machines: see docs/benchmarks.md.
"""

from __future__ import annotations

import argparse
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pc_enhance.cli.options import add_columns, add_json, add_settings, add_topic, settings_from
from pc_enhance.cli.report import print_table, save_json
from pc_enhance.config import UpsampleConfig
from pc_enhance.errors import ConfigError
from pc_enhance.timing.choices import FEATURES, INTERFACES, SIZES

if TYPE_CHECKING:
    from pc_enhance.timing.case import Case
    from pc_enhance.timing.run import Run
    from pc_enhance.timing.targets import Gap

_SETTINGS = ("model", "ratio", "backend", "precision", "steps", "budget")
_REPEATS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "Scans, folders or bags. Default: simulated inputs, and those in PC_ENHANCE_DATA."
    add("paths", type=Path, nargs="*", metavar="PATH", help=text)
    add("--features", nargs="+", choices=FEATURES, help="Default: all; with PATH, densifying.")
    add("--interfaces", nargs="+", choices=INTERFACES, help="Default: all; with PATH, api.")
    add("--sizes", nargs="+", choices=SIZES, default=SIZES, help="Default: all.")
    add("--repeats", type=int, help=f"The most runs of each scan. Default: {_REPEATS}.")
    text = "The most time for a case's runs. Default: up to 2.5; with PATH or --repeats, no limit."
    add("--seconds", type=float, help=text)
    text = "Also send the first PATH through the node, 300 times at 10 Hz."
    add("--node", action="store_true", help=text)
    text = "KITTI's object scan 000019. Default: the one under PC_ENHANCE_DATA, if set."
    add("--yardstick", type=Path, metavar="FILE", help=text)
    add_settings(parser, UpsampleConfig, _SETTINGS)
    add_topic(parser)
    add_columns(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from pc_enhance.evaluation.yardstick import YARDSTICK_SCAN
    from pc_enhance.timing.run import time_cases
    from pc_enhance.timing.selection import HARDWARE
    from pc_enhance.timing.targets import gaps

    if args.repeats is not None and args.repeats < 1:
        raise ConfigError(f"--repeats must be at least 1, not {args.repeats}")
    if args.seconds is not None and not args.seconds > 0:
        raise ConfigError(f"--seconds must be over 0, not {args.seconds}")
    if args.json and (args.json.is_dir() or not args.json.parent.is_dir()):
        raise ConfigError(f"{args.json}: --json needs a file's name, in a folder that exists")
    settings = settings_from(args, UpsampleConfig).model_dump(exclude_unset=True)
    data = Path(folder) if (folder := os.environ.get("PC_ENHANCE_DATA")) else None
    seconds = args.seconds or (math.inf if args.paths or args.repeats else None)
    yardstick = args.yardstick or (data and data / YARDSTICK_SCAN)

    done = time_cases(_cases(args, data, settings), args.repeats or _REPEATS, seconds, yardstick)
    has_targets = not args.paths and set(settings) <= set(HARDWARE)
    ranked = gaps(done.rows, done.yardstick_ms) if has_targets else []
    _print(done, ranked)
    figures = {"yardstick_ms": done.yardstick_ms, "inputs": done.rows}
    others = {"left_out": done.left_out, "failed": done.failed}
    save_json(args.json, {**figures, "gaps": [gap._asdict() for gap in ranked], **others})
    lacks_what_was_asked = done.left_out and (args.paths or not done.rows)
    return 1 if done.failed or lacks_what_was_asked else 0


def _cases(args: argparse.Namespace, data: Path | None, settings: dict[str, Any]) -> list[Case]:
    from pc_enhance.timing.selection import built_in, configured, on_paths

    # One model does not suit every feature's input, so it gets the scans.
    features = args.features or (["lidar"] if args.paths or "model" in settings else FEATURES)
    interfaces = [*(args.interfaces or (["api"] if args.paths else INTERFACES))]
    interfaces += ["node"] * args.node
    if args.paths:
        cases = on_paths(args.paths, args.topic, args.columns, features)
    else:
        cases = built_in(data, features, args.sizes)
    if not (cases := [case for case in cases if case.interface in interfaces]):
        raise ConfigError("no case has these features, interfaces and sizes")
    return configured(cases, settings)


def _print(done: Run, ranked: list[Gap]) -> None:
    from pc_enhance.timing.tables import gap_table, speed_table

    for backend in sorted({row["backend"] for row in done.rows.values() if "backend" in row}):
        print(f"Back end: {backend}.")
    yardstick = done.yardstick_ms
    print(f"Yardstick: {yardstick:.1f} ms." if yardstick else "No yardstick: see --yardstick.")
    if done.rows:
        print()
        print_table(*speed_table(done.rows, yardstick))
    for cause in dict.fromkeys(done.left_out.values()):
        names = "; ".join(name for name, why in done.left_out.items() if why == cause)
        print(f"\nLeft out ({cause}): {names}.")
    if ranked:
        missed = [gap for gap in ranked if gap.factor > 1]
        but = "" if yardstick else " Those in yardsticks could not be checked."
        print(f"\n{len(ranked) - len(missed)} of {len(ranked)} targets are met.{but}")
        if missed:
            print()
            print_table(*gap_table(missed))
