"""Scoring several methods on the same cases."""

from collections.abc import Iterable, Mapping

import numpy as np

from pc_enhance.cloud.records import measured, xyz_of
from pc_enhance.evaluation.baselines import Method
from pc_enhance.evaluation.beam_metrics import score
from pc_enhance.evaluation.cases import Case

Figures = dict[str, float]


def compare(methods: Mapping[str, Method], cases: Iterable[Case]) -> dict[str, dict[str, Figures]]:
    """Figures by method and then by case."""
    scores: dict[str, dict[str, Figures]] = {name: {} for name in methods}
    for case in cases:
        given = xyz_of(measured(case.given))
        for name, method in methods.items():
            output = method(case.given)
            scores[name][case.name] = score(given, output, case.withheld, case.beam_spacing)
    return scores


def mean_figures(by_case: Mapping[str, Figures]) -> Figures:
    rows = list(by_case.values())
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
