"""Scoring several methods on the same cases."""

from collections.abc import Iterable, Mapping
from typing import Protocol

import numpy as np
import torch

from pc_enhance.cloud.records import xyz_of
from pc_enhance.config import UpsampleConfig
from pc_enhance.evaluation.baselines import Method
from pc_enhance.pipelines.by_patches import ByPatches
from pc_enhance.pipelines.upsampler import Upsampler

Figures = dict[str, float]


class Scored(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def given(self) -> np.ndarray: ...

    def score(self, output: np.ndarray) -> Figures: ...


def model_method(config: UpsampleConfig, for_auto: str, all_move: bool) -> tuple[str, Method]:
    """The model's name, and the model as a Method. With `all_move`, PUFM runs as published."""
    model = for_auto if config.model == "auto" else config.model
    upsampler = Upsampler(**dict(config.model_copy(update={"model": model})))
    name, pipeline, _ = upsampler.preferred
    if all_move and isinstance(pipeline, ByPatches):
        return name, lambda xyz: pipeline.as_published(torch.from_numpy(xyz).float()).numpy()
    return name, lambda points: xyz_of(upsampler(points))


def compare(
    methods: Mapping[str, Method], cases: Iterable[Scored]
) -> dict[str, dict[str, Figures]]:
    """Figures by method and then by case."""
    scores: dict[str, dict[str, Figures]] = {name: {} for name in methods}
    for case in cases:
        for name, method in methods.items():
            scores[name][case.name] = case.score(method(case.given))
    return scores


def mean_figures(by_case: Mapping[str, Figures]) -> Figures:
    """Each over the cases that have it."""
    rows = list(by_case.values())
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}
