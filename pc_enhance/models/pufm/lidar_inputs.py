"""What the `lidar` network is given about a column, the stretch between two neighbouring beams.

    depth       (C, 4, TAPS)  log rho on the beam above, the upper, the lower and the beam below
    brightness  (C, 2, TAPS)  on the upper and lower beams
    frame       (C, 8)        the fields of `Frame`

rho is the distance from the sensor's axis. A place in the column is a depth and a fraction, which
runs from 0 on the upper beam to 1 on the lower.
"""

from typing import NamedTuple

import torch
from torch import Tensor

#: Where each beam is sampled, in azimuth steps from the column.
TAPS = (-20, -12, -7, -4, -2, -1, 0, 1, 2, 4, 7, 12, 20)
CENTRE = TAPS.index(0)
ABOVE, UPPER, LOWER, BELOW = range(4)
#: Far under the depth of any real return.
NO_RETURN = -20.0


class Frame(NamedTuple):
    """z / rho = (slope + f slope_change) + (parallax + f parallax_change) / rho at fraction f."""

    slope: Tensor
    slope_change: Tensor
    parallax: Tensor
    parallax_change: Tensor
    gap_above: Tensor  # as multiples of the column's own gap
    gap_below: Tensor
    step: Tensor  # radians between pulses
    stagger: Tensor  # the other beam's return's azimuth from the source's, in steps

    def height(self, rho: Tensor, fraction: Tensor | float) -> Tensor:
        rise = self.slope + fraction * self.slope_change
        return rho * rise + self.parallax + fraction * self.parallax_change

    def fraction(self, rho: Tensor, height: Tensor) -> Tensor:
        drop = (rho * self.slope_change + self.parallax_change).clamp(max=-1e-4)
        return (height - self.height(rho, 0.0)) / drop


class Centres(NamedTuple):
    """The four beams at the column's own azimuth. A missing return takes a neighbour's depth."""

    above: Tensor
    upper: Tensor
    lower: Tensor
    below: Tensor

    @staticmethod
    def of(depth: Tensor) -> "Centres":
        above, upper, lower, below = depth[:, :, CENTRE].T.contiguous()
        upper = torch.where(returned(upper), upper, lower)
        lower = torch.where(returned(lower), lower, upper)
        above = torch.where(returned(above), above, upper)
        return Centres(above, upper, lower, torch.where(returned(below), below, lower))

    def midpoints(self, fraction: Tensor) -> Tensor:
        """The flow's start, (S, C) for fractions (S, 1): on the line between the two returns."""
        return _along_line(self.upper, self.lower, fraction)

    def continued(self, frame: Frame, fraction: Tensor) -> tuple[Tensor, Tensor]:
        """Where the surfaces above and below the column would be if they went on straight."""
        from_above = _along_line(self.upper, self.above, -fraction / frame.gap_above)
        return from_above, _along_line(self.lower, self.below, (fraction - 1) / frame.gap_below)

    def bends(self, frame: Frame) -> list[Tensor]:
        """By how much those two surfaces would miss the column's far return."""
        from_above = _along_line(self.upper, self.above, -1 / frame.gap_above)
        from_below = _along_line(self.lower, self.below, -1 / frame.gap_below)
        return [from_above - self.lower, from_below - self.upper]


def returned(depth: Tensor) -> Tensor:
    return depth > NO_RETURN / 2


def seed_fractions(ratio: int) -> Tensor:
    """(ratio - 1, 1)"""
    return torch.arange(1, ratio)[:, None] / ratio


def example_columns(batch: int) -> dict[str, Tensor]:
    """Slanted surfaces 4 to 30 m away, under a 16-beam sensor, with a few returns missing."""
    generator = torch.Generator().manual_seed(0)

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(batch, *shape, generator=generator)

    depth = uniform(1.4, 3.4, 1, 1) + uniform(0, 0.002, 4, len(TAPS))
    depth += uniform(-0.08, 0, 1, 1) * torch.arange(4)[:, None]
    depth += uniform(-0.003, 0.003, 1, 1) * torch.tensor(TAPS)
    lost = uniform(0, 1, 4, len(TAPS)) < 0.02
    lost[:, LOWER] = False
    one = torch.ones(batch)
    frame = Frame(uniform(-0.25, 0), -0.035 * one, 0 * one, 0 * one, one, one, one / 300, 0 * one)
    return {
        "depth": depth.masked_fill(lost, NO_RETURN),
        "brightness": uniform(0.9, 1.1, 2, len(TAPS)),
        "frame": torch.stack(frame, 1),
    }


def _along_line(start: Tensor, end: Tensor, share: Tensor) -> Tensor:
    """Interpolating 1 / rho follows a straight line in space."""
    return start - (1 + share * ((start - end).exp() - 1)).clamp(1e-3, 1e3).log()
