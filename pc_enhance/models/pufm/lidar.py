"""The `lidar` network: a flow that moves seeds between two beams onto the surface.

Seeds are laid out (S, C), columns last, so that arithmetic runs along the long axis.
"""

import math
from typing import NamedTuple

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from pc_enhance.config import Settings
from pc_enhance.models.mlp import mlp
from pc_enhance.models.pufm.lidar_inputs import (
    CENTRE,
    LOWER,
    TAPS,
    UPPER,
    Centres,
    Frame,
    returned,
)

#: The column is encoded for three heights; a seed blends the two nearest.
ANCHORS = 3
#: What becomes of a new point: near a real return, not, or in space that the sensor sees through.
HIT, MISS, GHOST = range(3)
#: Degrees. They let the network learn where a sensor it was trained on has its irregular beams.
_PERIODS = (24.0, 8.0, 3.0, 1.3)
_SCALARS = 19 + 2 * len(_PERIODS)
_GUESSES = 5
_STATE = 3


class LidarConfig(Settings):
    widths: tuple[PositiveInt, ...] = Field(
        default=(192, 128, 128, 128, 128), min_length=1, max_length=16
    )
    head_width: int = Field(default=64, ge=1)
    #: How many plain misses one ghost counts for in the confidence.
    ghost_cost: float = Field(default=8.0, ge=1)


class Encoded(NamedTuple):
    hidden: Tensor  # (C, S, head_width)
    start: Tensor  # (S, C): the depth of the midpoints
    guesses: Tensor  # (_GUESSES, S, C): depths, from the start, that simple rules would give


class LidarNet(nn.Module):
    """Encodes each column once; a small head then predicts the flow's end from its state.

    The state (2, S, C) is a seed's depth and fraction, less those of its midpoint.
    """

    def __init__(self, config: LidarConfig) -> None:
        super().__init__()
        self.config = config
        width = config.head_width
        self.trunk = mlp(12 * len(TAPS) + _SCALARS, *config.widths, ANCHORS * width)
        self.condition = nn.Linear(_STATE + 1 + _GUESSES, width, bias=False)
        self.head = mlp(width, width, _GUESSES + 2 + 3)
        self.register_buffer("frequencies", 360 / torch.tensor(_PERIODS)[:, None], persistent=False)

    def encode(self, depth: Tensor, brightness: Tensor, frame: Tensor, seeds: Tensor) -> Encoded:
        """For seeds at the fractions `seeds` (S, 1) of every column."""
        centres, fields = Centres.of(depth), Frame(*frame.T.contiguous())
        start = centres.midpoints(seeds)
        rules = [centres.upper, centres.lower, start, *centres.continued(fields, seeds)]
        guesses = torch.stack([(rule - start).clamp(-3, 3) for rule in rules])

        valid = returned(depth).float()
        middle = torch.stack(centres, 1)[:, :, None]
        inner = slice(UPPER, LOWER + 1)
        features = [
            _squash(depth - middle).mul_(valid),
            valid - 1,
            _squash(depth[:, inner] - middle[:, inner].flip(1)).mul_(valid[:, inner]),
            brightness,
            self._scalars(centres, fields, brightness).T.contiguous(),
        ]
        anchors = self.trunk(torch.cat([part.flatten(1) for part in features], 1))
        hidden = anchors.unflatten(1, (ANCHORS, -1))
        if len(seeds) != ANCHORS:
            hidden = _anchor_shares(seeds).to(hidden.dtype) @ hidden
        return Encoded(hidden, start, guesses)

    def forward(
        self, encoded: Encoded, seeds: Tensor, state: Tensor, t: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The predicted end state (2, S, C), and logits (3, S, C) for HIT, MISS and GHOST."""
        like = encoded.start
        condition = [_squash(state[0]), 4 * state[1], t.expand_as(like), seeds.expand_as(like)]
        condition += _squash(encoded.guesses - state[0]).unbind()
        hidden = encoded.hidden + self.condition(torch.stack(condition).permute(2, 1, 0))
        out = self.head(hidden.relu_()).permute(2, 1, 0).float().contiguous()
        # Choosing among guesses hits a surface to the centimetre, which regressing a jump cannot.
        depth = ((2 * out[:_GUESSES]).softmax(0) * encoded.guesses).sum(0)
        spread = (encoded.guesses[0] - encoded.guesses[1]).abs().clamp(max=0.5)
        depth = depth + out[_GUESSES] * (0.01 + 0.1 * spread)
        return torch.stack([depth, 0.03 * out[_GUESSES + 1]]), out[_GUESSES + 2 :]

    def confidence(self, logits: Tensor) -> Tensor:
        against = (logits[MISS] - logits[HIT]).clamp(max=30).exp()
        ghost = (logits[GHOST] - logits[HIT]).clamp(max=30).exp()
        return 1 / (1 + against + self.config.ghost_cost * ghost)

    def _scalars(self, centres: Centres, frame: Frame, brightness: Tensor) -> Tensor:
        above, upper, lower, below = centres
        upper_z, lower_z = frame.height(upper.exp(), 0.0), frame.height(lower.exp(), 1.0)
        elevation = (frame.slope + 0.15 * frame.parallax).atan()
        gap = -(frame.slope_change + 0.15 * frame.parallax_change)
        differences = [above - upper, upper - lower, lower - below]
        differences += [*centres.bends(frame), (upper_z - lower_z) / 4]
        plain = [
            upper - 2.5,
            lower - 2.5,
            2 * (upper_z / 3).tanh(),
            2 * (lower_z / 3).tanh(),
            4 * elevation,
            gap.clamp(min=1e-4).log() - math.log(0.03),
            2 * frame.gap_above.log().clamp(-2, 2),
            2 * frame.gap_below.log().clamp(-2, 2),
            frame.step.log() - math.log(0.003),
            frame.stagger,
            (5 * frame.parallax).clamp(-2, 2),
            (20 * frame.parallax_change).clamp(-2, 2),
            (brightness[:, 0, CENTRE] - brightness[:, 1, CENTRE]).abs(),
        ]
        phase = self.get_buffer("frequencies") * elevation
        waves = [0.5 * phase.sin(), 0.5 * phase.cos()]
        return torch.cat([_squash(torch.stack(differences)), torch.stack(plain), *waves])


def _squash(difference: Tensor) -> Tensor:
    """A signed square root, linear near 0: it resolves both a kerb and a jump to the horizon."""
    return difference.abs().add_(0.004).rsqrt_().mul_(difference).mul_(3)


def _anchor_shares(seeds: Tensor) -> Tensor:
    """(S, ANCHORS)"""
    position = (seeds * (ANCHORS + 1) - 1).clamp(0, ANCHORS - 1)
    return (1 - (position - torch.arange(ANCHORS, device=seeds.device)).abs()).clamp(min=0)
