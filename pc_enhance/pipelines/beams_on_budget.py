"""`lidar` under a point budget, which goes to the columns that leave the widest gaps."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.pipelines.beams.columns import column_spans
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.beams.sweep import TURN_BITS
from pc_enhance.pipelines.between_beams import BetweenBeams


class BeamsOnBudget(BetweenBeams):
    #: The new points of `budget=live`.
    live_budget = 120_000

    def _wanted_columns(self, scan: Scan, origin: Tensor) -> Tensor:
        wanted = super()._wanted_columns(scan, origin)
        budget = self._config.budget_or(self.live_budget)
        if budget is None or (count := budget // (self._config.ratio - 1)) >= len(wanted):
            return wanted
        # Elevations past the last beam mean nothing, so a gap is at most twice the one above.
        below = pad(-scan.lines.elevation.diff(), (0, 2))
        gaps = below.minimum(2 * pad(below[:-1], (1, 0), value=1.0))
        gap = gaps.index_select(0, scan.sweep.key >> TURN_BITS).repeat(2)
        width = (gap * column_spans(scan)[1]).where(wanted, -1)
        widest = width.topk(count, sorted=False).indices
        return wanted & torch.zeros_like(wanted).index_fill_(0, widest, True)
