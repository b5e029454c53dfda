"""Which of a scan's columns get the model's time: by region, by budget, and nearest first."""

from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.config import UpsampleConfig
from pc_enhance.pipelines.beams.columns import (
    column_gaps,
    column_spans,
    column_urgency,
    existing_columns,
)
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.sectors import may_cross
from pc_enhance.pipelines.stages import Stage


class Choice(NamedTuple):
    numbers: Tensor
    urgency: Tensor | None

    def nearest(self, count: int) -> Tensor:
        if self.urgency is None:
            return self.numbers
        return self.numbers.gather(0, _most(self.urgency, count))


def choose_columns(
    scan: Scan, sectors: Tensor | None, config: UpsampleConfig, may_shed: bool, stage: Stage
) -> Choice:
    """Those that can reach the `wanted_ranges` in `sectors`. A budget goes to the widest gaps."""
    numbers = stage(_wanted_columns, scan, sectors).nonzero()[:, 0]
    budget = config.budget_or(_live_budget(len(scan.sweep.key)))
    count = len(numbers) if budget is None else budget // (config.ratio - 1)
    if count < len(numbers):
        numbers = numbers.gather(0, _most(stage(column_gaps, scan).gather(0, numbers), count))
    return Choice(numbers, stage(column_urgency, scan).gather(0, numbers) if may_shed else None)


def _wanted_columns(scan: Scan, sectors: Tensor | None) -> Tensor:
    wanted = existing_columns(scan)
    return wanted if sectors is None else wanted & may_cross(sectors, *column_spans(scan))


def _most(values: Tensor, count: int) -> Tensor:
    """The places of up to `count` of them, in order."""
    if count >= len(values):
        return torch.arange(len(values), device=values.device)
    places = values.topk(count, sorted=False).indices
    return torch.zeros_like(values, dtype=torch.bool).index_fill_(0, places, True).nonzero()[:, 0]


def _live_budget(points: int) -> int:
    """Less for a large scan, in which finding the beams takes most of the frame's time."""
    return min(max(160_000 - 6 * points // 10, 20_000), 120_000)
