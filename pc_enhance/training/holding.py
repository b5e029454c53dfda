"""The course of adapting: learn from withheld beams, and hold the answers on whole scans.

Withheld beams teach gaps that are wider than the sensor's own. Left alone, that makes the model
worse at the sensor's own gaps, where nothing can be measured.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pc_enhance.config import LidarRatio
from pc_enhance.evaluation.full_scan import testable_ratio
from pc_enhance.models.pufm.lidar import HIT, LidarConfig, LidarNet
from pc_enhance.models.pufm.lidar_inputs import Frame, seed_fractions
from pc_enhance.training.corpus import shuffled_batches
from pc_enhance.training.lidar_loss import lidar_loss
from pc_enhance.training.recipe import Recipe
from pc_enhance.training.withheld import DenseScan, Examples, augment, withhold

#: The share of the learnt columns, and of the held ones, that are made to look like other scenes.
_RESHAPED, _RESHAPED_HELD = 0.3, 0.6
#: How often ratios 2, 4 and 8 are drawn, beside the weight of the one that will be run.
_RATIOS, _RUN_WEIGHT = (2, 4, 8), 6


class AdaptRecipe(Recipe):
    model: str = "lidar"
    network: LidarConfig
    #: Tell a checkpoint of these scans and starting weights from any other.
    fingerprint: str
    ratio: LidarRatio
    learning_rate: float = 0.001
    weight_decay: float = 0.0
    scans_per_round: int = 32
    columns_per_scan: int = 12_000
    #: Any number of processes up to six, or eight, can share these.
    batch: int = 2400
    held_batch: int = 960
    #: The weight of the held answers in the loss.
    hold: float


class Lesson(NamedTuple):
    """`Examples`, then the network's inputs for columns of whole scans and its first answers."""

    depth: Tensor
    brightness: Tensor
    frame: Tensor
    truth: Tensor
    known: Tensor
    whole_depth: Tensor
    whole_brightness: Tensor
    whole_frame: Tensor
    end: Tensor  # (C, 2, S)
    logits: Tensor  # (C, 3, S)


class OwnScans:
    def __init__(self, recipe: AdaptRecipe, scans: Sequence[DenseScan], start: LidarNet) -> None:
        self._recipe, self._scans, self._start = recipe, scans, start

    def batches(self, rng: np.random.Generator) -> list[Lesson]:
        recipe, beams = self._recipe, min(scan.beams for scan in self._scans)
        allowed = [ratio for ratio in _RATIOS if ratio == testable_ratio(beams, ratio)]
        ratios = self._ratios(allowed, recipe.scans_per_round, rng)
        drawn = [[self._draw(r, rng) for r in ratios if r == ratio] for ratio in allowed]
        learnt = shuffled_batches(drawn, recipe.batch, rng)
        wholes = [self._draw(1, rng) for _ in range(recipe.scans_per_round // 3 + 1)]
        held = shuffled_batches([wholes], recipe.held_batch, rng)
        lessons = []
        for number, ratio in enumerate(self._ratios(_RATIOS, len(learnt), rng)):
            columns = held[number % len(held)][:3]
            with torch.no_grad():
                answers = _answers(self._start, *columns, ratio)
            lessons.append(Lesson(*learnt[number], *columns, *answers))
        return lessons

    def _ratios(self, allowed: Sequence[int], count: int, rng: np.random.Generator) -> list[int]:
        weights = np.where(np.equal(allowed, self._recipe.ratio), _RUN_WEIGHT, 1)
        return rng.choice(allowed, count, p=weights / weights.sum()).tolist()

    def _draw(self, ratio: int, rng: np.random.Generator) -> Examples | None:
        scan = self._scans[int(rng.integers(len(self._scans)))]
        examples = withhold(scan, ratio, self._recipe.columns_per_scan, rng)
        reshape = rng.random() < (_RESHAPED if ratio > 1 else _RESHAPED_HELD)
        return augment(examples, reshape, rng) if examples else None


def holding_loss(
    recipe: AdaptRecipe, net: LidarNet, batch: Lesson, generator: torch.Generator
) -> dict[str, Tensor]:
    figures = lidar_loss(net, Examples(*batch[:5]), generator)
    end, logits = _answers(net, *batch[5:8], batch.end.shape[2] + 1)
    depth, fraction = (end - batch.end).unbind(1)
    # Both as shares of the range, over the 1% by which a point may miss.
    rise = fraction * Frame(*batch.whole_frame.T).slope_change[:, None]
    moved = (depth.square() + rise.square()) / 0.01**2
    before = batch.logits.log_softmax(1)
    divergence = (before.exp() * (before - logits.log_softmax(1))).sum(1)
    drift = (0.25 * torch.log1p(4 * moved) * before[:, HIT].exp() + divergence).mean()
    return figures | {"loss": figures["loss"] + recipe.hold * drift, "drift": drift.detach()}


def _answers(
    net: LidarNet, depth: Tensor, brightness: Tensor, frame: Tensor, ratio: int
) -> tuple[Tensor, ...]:
    """The flow's end and the logits of its first step, with the columns on axis 0."""
    seeds = seed_fractions(ratio)
    encoded = net.encode(depth, brightness, frame, seeds)
    answers = net(encoded, seeds, torch.zeros(2, *encoded.start.shape), torch.zeros(1))
    return tuple(part.permute(2, 0, 1) for part in answers)
