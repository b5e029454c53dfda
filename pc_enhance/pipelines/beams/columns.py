"""Columns: the stretches between two neighbouring beams, at one azimuth, that get new points.

Every return starts a column down to the next beam. One with no return above it starts a second,
upwards. Column number i < N hangs below the sweep's i-th return; N + i stands on it.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from pc_enhance.cloud.records import MAX_BEAMS
from pc_enhance.models.pufm.lidar_inputs import CENTRE, LOWER, TAPS, UPPER, Frame, returned
from pc_enhance.pipelines.beams.image import CELLS_PER_STEP
from pc_enhance.pipelines.beams.lines import OFF_BEAM
from pc_enhance.pipelines.beams.scan import Scan
from pc_enhance.pipelines.beams.sweep import TURN_BITS

#: How many times nearer or farther than its column's returns a new point is still looked for.
_OVERSHOOT = 1.5
#: A laser farther than this from the cloud's origin shows that the frame is not the sensor's.
_HIGHEST_LASER_M = 0.5


class Columns(NamedTuple):
    depth: Tensor  # these three are the network's inputs: see `lidar_inputs`
    brightness: Tensor
    frame: Tensor
    azimuth: Tensor
    ends: Tensor  # (C, 2): the upper and lower returns' places in the cloud, or -1

    def network_inputs(self) -> dict[str, Tensor]:
        # The network reads heights as from the sensor, whatever frame the cloud is in.
        fields = Frame(*self.frame.T)
        parallax = fields.parallax * (fields.parallax.abs() < _HIGHEST_LASER_M)
        frame = torch.stack(fields._replace(parallax=parallax), 1)
        return {"depth": self.depth, "brightness": self.brightness, "frame": frame}


def existing_columns(scan: Scan) -> Tensor:
    """A mask over the 2 N column numbers."""
    beam = scan.sweep.key >> TURN_BITS
    on_beam = beam != OFF_BEAM
    azimuth = scan.points.azimuth.index_select(0, scan.sweep.point)
    above = scan.image.point.index_select(0, scan.image.cell(beam * on_beam - 1, azimuth))
    return torch.cat([on_beam, on_beam & (beam > 0) & (above < 0)])


def column_spans(scan: Scan) -> tuple[Tensor, Tensor, Tensor]:
    """For the 2 N column numbers: azimuth, and the least and most range that a new point needs."""
    source = scan.points.at(scan.sweep.point)
    own, other = _end_depths(scan, source.azimuth, source.nearness)
    near, far = (torch.cat([end, own]).exp() for end in (own.minimum(other), own.maximum(other)))
    secant = (1 + source.slope.square()).sqrt().repeat(2)
    return source.azimuth.repeat(2), near / _OVERSHOOT, far * _OVERSHOOT * secant


def column_gaps(scan: Scan) -> Tensor:
    """For the 2 N column numbers: the metres between the beams, at the nearer return."""
    azimuth, nearness = _swept(scan)
    own, other = _end_depths(scan, azimuth, nearness)
    rho = torch.stack([own.minimum(other), own]).exp()
    # Elevations past the last beam mean nothing, so a gap is at most twice the one above.
    below = pad(-scan.lines.elevation.diff(), (0, 2))
    gaps = below.minimum(2 * pad(below[:-1], (1, 0), value=1.0))
    return (rho * gaps.index_select(0, scan.sweep.key >> TURN_BITS)).flatten()


def column_urgency(scan: Scan) -> Tensor:
    """For the 2 N column numbers: nearness, halved for one with one return, which yields less."""
    azimuth, nearness = _swept(scan)
    is_alone = scan.image.point.index_select(0, _cell_below(scan, azimuth)) < 0
    return torch.cat([nearness / (1 + is_alone), nearness / 2])


def _swept(scan: Scan) -> tuple[Tensor, Tensor]:
    """The azimuth and nearness of the sweep's returns."""
    points, rows = scan.points, scan.sweep.point
    return points.azimuth.index_select(0, rows), points.nearness.index_select(0, rows)


def _cell_below(scan: Scan, azimuth: Tensor) -> Tensor:
    beam = scan.sweep.key >> TURN_BITS
    return scan.image.cell(beam * (beam != OFF_BEAM) + 1, azimuth)


def _end_depths(scan: Scan, azimuth: Tensor, nearness: Tensor) -> tuple[Tensor, Tensor]:
    """Of the sweep's returns, and of the return under each, or its own where there is none."""
    own, other = -nearness.log(), scan.image.depth.index_select(0, _cell_below(scan, azimuth))
    return own, other.where(returned(other), own)


def gather_columns(scan: Scan, numbers: Tensor, taps: Tensor) -> Columns:
    """`taps` is `tap_offsets` on the scan's device."""
    image, count = scan.image, scan.sweep.key.shape[0]
    upward = numbers >= count
    place = numbers - count * upward
    source = scan.sweep.point.index_select(0, place)
    beam = scan.sweep.key.index_select(0, place) >> TURN_BITS
    upper_beam = beam - upward.long()
    azimuth = scan.points.azimuth.index_select(0, source)

    upper_cell = image.cell(upper_beam, azimuth)
    rows = (torch.arange(4, device=taps.device) - UPPER) * image.stride
    window = rows[:, None] + taps
    depth = _windows(image.depth, upper_cell, window)
    brightness = _windows(image.brightness, upper_cell, window[UPPER : LOWER + 1])

    # The cell's nearest return may be the source's neighbour, so the source is put in by name.
    other = image.point.index_select(0, upper_cell + image.stride * ~upward)
    ends = torch.stack([other.where(upward, source), source.where(upward, other)], 1)
    own = -scan.points.nearness.index_select(0, source).log()
    depth[:, UPPER, CENTRE] = depth[:, UPPER, CENTRE].where(upward, own)
    depth[:, LOWER, CENTRE] = own.where(upward, depth[:, LOWER, CENTRE])

    frame = _frame(scan, source, other, upper_beam, upward)
    return Columns(depth, brightness, torch.stack(frame, 1), azimuth, ends)


def _windows(values: Tensor, cells: Tensor, window: Tensor) -> Tensor:
    taken = values.expand(cells.shape[0], -1).gather(1, cells[:, None] + window.flatten())
    return taken.view(-1, *window.shape)


def tap_offsets(device: torch.device | str = "cpu") -> Tensor:
    return torch.tensor(TAPS, device=device) * CELLS_PER_STEP


def _frame(scan: Scan, source: Tensor, other: Tensor, upper_beam: Tensor, upward: Tensor) -> Frame:
    point, warp = scan.points.at(source), scan.warp
    level = _levels(scan)
    height = warp.height(level)
    above, upper, lower, below = (level.index_select(0, upper_beam + row) for row in range(4))
    upper_height, lower_height = (height.index_select(0, upper_beam + row) for row in (1, 2))
    reach = warp.reach(point.azimuth)

    parallax = upper_height - upper * reach
    parallax_change = lower_height - lower * reach - parallax
    slope_change = lower - upper - warp.pivot * (lower_height - upper_height)
    # Anchored at the source itself, so that what the warp left unexplained carries over.
    slope = point.slope - parallax * point.nearness
    slope = slope - upward * (slope_change + parallax_change * point.nearness)

    stagger = scan.points.azimuth.index_select(0, other.clamp(min=0)) - point.azimuth
    return Frame(
        slope=slope,
        slope_change=slope_change,
        parallax=parallax,
        parallax_change=parallax_change,
        gap_above=(above - upper) / (upper - lower),
        gap_below=(lower - below) / (upper - lower),
        step=scan.sweep.step.expand_as(slope),
        stagger=(stagger / scan.sweep.step).clamp(-1, 1) * (other >= 0),
    )


def _levels(scan: Scan) -> Tensor:
    """Beam b's level at b + 1, with the outermost gaps repeated beyond the first and last beam."""
    elevation, last = scan.lines.elevation, scan.lines.total - 1
    beam = torch.arange(-1, MAX_BEAMS + 2, device=elevation.device)
    inside = torch.minimum(beam.clamp(min=0), last)
    gap = pad(elevation.diff(), (0, 1)).index_select(0, torch.minimum(inside, last - 1))
    return (elevation.index_select(0, inside) + (beam - inside) * gap).clamp(-1.55, 1.55).tan()
