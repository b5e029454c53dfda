"""Turning the network's answers into points, each with a measured point on its own surface."""

from typing import NamedTuple

import torch
from torch import Tensor

from pc_enhance.models.pufm.lidar_inputs import CENTRE, LOWER, UPPER, Centres, Frame
from pc_enhance.pipelines.beams.columns import Columns
from pc_enhance.pipelines.beams.polar import FARTHEST_M, NEAREST_M

#: Depth errors this close are one surface, and then the nearer beam is the better source.
_SAME_SURFACE = 0.01
#: A return with no neighbour this close in depth is rain, dust or noise, and shows no surface.
_COMPANY = 0.05


class Placed(NamedTuple):
    xyz: Tensor  # (3, S, C), from the sensor
    source: Tensor  # (S, C)
    confidence: Tensor  # (S, C): -1 for a point that cannot be used at any threshold


def place(columns: Columns, depth: Tensor, fraction: Tensor, confidence: Tensor) -> Placed:
    """From the network's outputs, each (C, S)."""
    depth, fraction = depth.T.contiguous(), fraction.T.contiguous()
    centres, frame = Centres.of(columns.depth), Frame(*columns.frame.T.contiguous())
    rho, azimuth = depth.exp(), columns.azimuth
    xyz = torch.stack([rho * azimuth.cos(), rho * azimuth.sin(), frame.height(rho, fraction)])

    from_above, from_below = centres.continued(frame, fraction)
    upper_error = torch.minimum((depth - centres.upper).abs(), (depth - from_above).abs())
    lower_error = torch.minimum((depth - centres.lower).abs(), (depth - from_below).abs())
    upper_fits = upper_error - lower_error < 2 * _SAME_SURFACE * (0.5 - fraction)
    upper, lower = columns.ends.T.contiguous()
    from_upper = (upper_fits & (upper >= 0)) | (lower < 0)
    source = torch.where(from_upper, upper, lower)

    sound = (rho > NEAREST_M) & (rho < FARTHEST_M) & (fraction > 0) & (fraction < 1)
    upper_has_company, lower_has_company = _has_company(columns.depth)
    sound &= upper_has_company.where(from_upper, lower_has_company)
    # A NaN among the network's answers goes on, so that it is reported and not just dropped.
    spoiled = 0 * (depth + fraction + confidence.T)
    return Placed(xyz, source, torch.where(sound, confidence.T, -1) + spoiled)


def _has_company(depth: Tensor) -> list[Tensor]:
    """For the upper and the lower return: within two steps along its beam, or on the next beam."""
    found = []
    for row in (UPPER, LOWER):
        around = [depth[:, row, CENTRE + tap] for tap in (-2, -1, 1, 2)]
        around += [depth[:, row - 1, CENTRE], depth[:, row + 1, CENTRE]]
        found.append((torch.stack(around) - depth[:, row, CENTRE]).abs().amin(0) < _COMPANY)
    return found
