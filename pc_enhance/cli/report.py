"""Printing and saving figures."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pc_enhance.evaluation.tables import figure_table
from pc_enhance.io.atomic import replacing


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, with the first column to the left and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for first, *rest in (header, rule, *rows):
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(cells)} |")


def print_figures(title: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    print_table(*figure_table(title, rows))


def save_json(path: Path | None, figures: object) -> None:
    if path:
        with replacing(path) as partial:
            partial.write_text(json.dumps(figures, indent=2) + "\n")
