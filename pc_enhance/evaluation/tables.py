"""Figures as tables of text, for the terminal and for the report."""

from collections.abc import Mapping
from typing import NamedTuple

_COLUMNS = {
    "f_score": ("F-score", ".3f"),
    "recall": ("recall", ".3f"),
    "precision": ("precision", ".3f"),
    "ghost_percent": ("ghosts, %", ".2f"),
    "cd_e3": ("CD, 1e-3", ".4f"),
    "hd_e3": ("HD, 1e-3", ".3f"),
    "p2f_e3": ("P2F, 1e-3", ".3f"),
    "cd_over_input": ("CD over the input's", ".3f"),
    "cd_l1_e3": ("CD-L1 (1e-3)", ".3f"),
    "cd_l2_e3": ("CD-L2 (1e-3)", ".3f"),
    "f_score_1_percent": ("F-score at 1%", ".3f"),
    "fidelity_e3": ("fidelity (1e-3)", ".3f"),
    "mmd_e3": ("MMD (1e-3)", ".3f"),
    "ms": ("ms a frame", ".0f"),
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def title_of(figure: str) -> str:
    return _COLUMNS.get(figure, (figure,))[0]


def text_of(figure: str, value: float | None) -> str:
    return "-" if value is None else format(value, _COLUMNS[figure][1])


def figure_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> Table:
    shown = [figure for figure in _COLUMNS if any(figure in row for row in rows.values())]
    return Table(
        [title, *map(title_of, shown)],
        [[name, *(text_of(f, row.get(f)) for f in shown)] for name, row in rows.items()],
    )
