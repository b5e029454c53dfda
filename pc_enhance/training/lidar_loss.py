"""The objective of `lidar`: the flow's end point, and a judgement of where it landed."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from pc_enhance.evaluation.beam_metrics import GHOST_MARGIN_M, TOLERANCE_M, TOLERANCE_SHARE
from pc_enhance.models.pufm.flow import cosine_times, interpolant
from pc_enhance.models.pufm.lidar import GHOST, HIT, MISS, Encoded, LidarNet
from pc_enhance.models.pufm.lidar_inputs import Frame, seed_fractions
from pc_enhance.training import team
from pc_enhance.training.masked import masked_mean
from pc_enhance.training.withheld import NOWHERE, TRUTH_REACH, Examples

#: The paper's noise on the start, in depth and in fraction. Without it x_t gives x_1 away.
_START_NOISE = torch.tensor([0.03, 0.03])[:, None, None]
#: One column in this many is also trained at a time t > 0. All are trained at t = 0.
_LATER_TIMES = 8


def lidar_loss(net: LidarNet, batch: Examples, generator: torch.Generator) -> dict[str, Tensor]:
    """The "loss", and figures to watch."""
    seeds = seed_fractions(batch.known.shape[1] + 1)
    frame = Frame(*batch.frame.T.contiguous())
    truth, known = batch.truth.permute(1, 2, 3, 0).contiguous(), batch.known.T
    # A seed is paired with the withheld return nearest in azimuth: along one beam, that is the
    # assignment that EMD alignment would find.
    rho, z = truth[:2, 1:-1, TRUTH_REACH]
    paired = known & (rho < NOWHERE / 4)

    encoded = net.encode(batch.depth, batch.brightness, batch.frame, seeds)
    end, logits = net(encoded, seeds, torch.zeros(2, *rho.shape), torch.zeros(1))
    place = _place(encoded.start, seeds, end, frame)
    flow = _end_point_loss(place, rho, z, paired)
    outcome = _outcome(place.detach(), truth)
    judged = cross_entropy(logits[None], outcome[None], reduction="none")[0]

    later_columns = team.size() * len(batch.known) // _LATER_TIMES
    own = team.own_rows(later_columns)
    few = slice(len(own))
    part = Encoded(encoded.hidden[few], encoded.start[:, few], encoded.guesses[..., few])
    frame = Frame(*(field[few] for field in frame))
    rho, z, paired = rho[:, few], z[:, few], paired[:, few]
    target = torch.stack([rho.log() - part.start, frame.fraction(rho, z) - seeds]) * paired
    t = cosine_times((len(seeds), later_columns), generator)[:, own]
    noise = torch.randn((2, len(seeds), later_columns), generator=generator)[..., own]
    state = interpolant(_START_NOISE * noise, target, t)
    later, _ = net(part, seeds, state.clamp(-3, 3), t)
    later_flow = _end_point_loss(_place(part.start, seeds, later, frame), rho, z, paired)

    return {
        "loss": flow + later_flow / _LATER_TIMES + masked_mean(judged, known),
        "flow": flow.detach(),
        "hits": masked_mean((outcome == HIT).float(), known),
    }


def _place(start: Tensor, seeds: Tensor, state: Tensor, frame: Frame) -> Tensor:
    rho = (start + state[0]).exp()
    return torch.stack([rho, frame.height(rho, seeds + state[1])])


def _tolerance(rho: Tensor, z: Tensor) -> Tensor:
    return (TOLERANCE_SHARE * torch.hypot(rho, z)).clamp(min=TOLERANCE_M)


def _end_point_loss(place: Tensor, rho: Tensor, z: Tensor, paired: Tensor) -> Tensor:
    """Grows ever more slowly, so that at an edge one surface beats the empty space between two."""
    squared = ((place[0] - rho).square() + (place[1] - z).square()) / _tolerance(rho, z).square()
    return masked_mean(0.25 * torch.log1p(4 * squared) + squared / (1 + squared), paired)


def _outcome(place: Tensor, truth: Tensor) -> Tensor:
    """What the benchmark would make of each new point, judged on the three beams around it."""
    around = truth.unfold(1, 3, 1).movedim(-1, 2).flatten(2, 3)
    offset = around[:2] - place[:, :, None]
    distance = (offset[0].square() + offset[1].square() + around[2].square()).amin(1).sqrt()
    nearest_range = torch.hypot(truth[0], truth[1]).amin(1).unfold(0, 3, 1).amin(-1)
    ghost = (distance > GHOST_MARGIN_M) & (torch.hypot(*place) < nearest_range - GHOST_MARGIN_M)
    return torch.where(distance < _tolerance(*place), HIT, torch.where(ghost, GHOST, MISS))
