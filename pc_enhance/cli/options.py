"""Command-line options made from the configuration's fields."""

import argparse
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pc_enhance.config import Budget, Settings, SettingsT
from pc_enhance.config.pipeline import PositionAndAngles

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def add_settings(
    parser: argparse.ArgumentParser, group: type[Settings], names: Iterable[str] | None = None
) -> None:
    """One option for each field in `names`, or for all."""
    for name in names or group.model_fields:
        field = group.model_fields[name]
        is_unset = field.default is None or field.default is False
        shown = "" if is_unset else f" Default: {field.default}."
        text = f"{field.description}{shown}".replace("%", "%%")
        option = f"--{name.replace('_', '-')}"
        form = _form(field.annotation, field.default)
        parser.add_argument(option, help=text, default=argparse.SUPPRESS, **form)


def _form(annotation: Any, default: Any) -> dict[str, Any]:
    arguments = get_args(annotation)
    if annotation is bool:
        return {"action": argparse.BooleanOptionalAction if default else "store_true"}
    if get_origin(annotation) is Literal:
        return {"type": type(arguments[0]), "choices": arguments}
    if annotation == Budget:
        return {"metavar": "N|live|none"}
    if annotation == int | None:
        return {"type": int}
    if PositionAndAngles in arguments:
        return {"type": str.split, "metavar": "X Y Z"}
    if arguments:  # an optional tuple of floats
        return {"type": float, "nargs": len(get_args(arguments[0])), "metavar": "M"}
    return {"type": annotation}


def with_origin_joined(argv: Sequence[str]) -> list[str]:
    """argparse cannot take three or six values: `--origin 0 0 2 IN OUT` would swallow the paths."""
    words = list(argv)
    for at in reversed([index for index, word in enumerate(words) if word == "--origin"]):
        numbers = list(takewhile(_NUMBER.fullmatch, words[at + 1 : at + 7]))
        words[at : at + 1 + len(numbers)] = [f"--origin={' '.join(numbers)}"]
    return words


def settings_from(args: argparse.Namespace, group: type[SettingsT]) -> SettingsT:
    return group.checked(**{k: v for k, v in vars(args).items() if k in group.model_fields})


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        type=int,
        choices=range(3, 17),
        metavar="N",
        help="Floats per point in .bin files, where that is not KITTI's 4 or nuScenes' 5.",
    )


def add_topic(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", help="The PointCloud2 topic, where a bag has several.")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="Also write the figures here.")
