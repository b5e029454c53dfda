"""Adapting `lidar` to a recording of one sensor, without labels."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple, cast

import torch

from pc_enhance.backends.cpu import has_native_bfloat16
from pc_enhance.errors import ConfigError
from pc_enhance.models.network import name_of
from pc_enhance.models.pufm.lidar import LidarNet
from pc_enhance.models.weights import load_model
from pc_enhance.training import team
from pc_enhance.training.courses import Course
from pc_enhance.training.holding import AdaptRecipe, OwnScans, holding_loss
from pc_enhance.training.recipe import load_recipe
from pc_enhance.training.splitting import Split
from pc_enhance.training.trainer import fit, save_weights, train
from pc_enhance.training.verdict import Verdict, judge
from pc_enhance.training.withheld import DenseScan

NOTHING = "nothing"
_SIMULATED = "lidar_simulated"
#: A short recording has less to teach.
_ROUNDS_PER_FRAME, _MOST_ROUNDS = 2, 80
#: Over the number of beams: the wider a sensor's gaps, the more a changed answer costs.
_HOLD = 480
#: The shares of the time by which the simulator's stage, and adapting, have ended.
_SIMULATED_SHARE, _ADAPTING_SHARE = 0.5, 0.85
_log = logging.getLogger(__name__)


class Adapted(NamedTuple):
    verdict: Verdict
    #: The weights to use: the new file, or else what the run started from.
    model: str


def adapt(frames: Split, start_from: str, ratio: int, folder: Path, deadline: float) -> Adapted:
    """`deadline` is on the monotonic clock. A slow machine trains less, to end by then."""
    began = monotonic()

    def after(share: float) -> float:
        return began + share * (deadline - began)

    optimizer = team.from_first(_best_optimizer)
    if start_from == NOTHING:
        _log.info("training on simulated sensors first")
        first = load_recipe(_SIMULATED).model_copy(update={"optimizer": optimizer})
        start_from = str(train(first, Path(), folder / _SIMULATED, after(_SIMULATED_SHARE)))
    start = team.from_first(partial(load_model, start_from))
    if not isinstance(start, LidarNet):
        raise ConfigError(f"{start_from}: is {name_of(start)}, and only lidar can be adapted")

    recipe = AdaptRecipe.checked(
        network=start.config,
        fingerprint=_fingerprint(start, frames.training),
        ratio=ratio,
        optimizer=optimizer,
        hold=_HOLD / max(scan.beams for scan in frames.training),
        rounds=min(_ROUNDS_PER_FRAME * len(frames.training), _MOST_ROUNDS),
    )
    _log.info(
        "training on %d frames and validating on %d later ones",
        len(frames.training),
        len(frames.validation),
    )

    course = Course(lambda *_: OwnScans(recipe, frames.training, start), holding_loss)
    net = fit(recipe, course, Path(), folder, after(_ADAPTING_SHARE), start)
    verdict = team.from_first(partial(judge, start, cast(LidarNet, net), frames.validation, ratio))
    return Adapted(verdict, start_from if verdict.objection else str(save_weights(net, folder)))


def _best_optimizer() -> str:
    # Without bfloat16 Adam's steps are cheaper. A stored run resumes only with the same choice.
    return "muon" if hasattr(torch.optim, "Muon") and has_native_bfloat16() else "adam"


def _fingerprint(start: LidarNet, scans: Sequence[DenseScan]) -> str:
    digest = hashlib.sha256()
    for tensor in start.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    for scan in scans:
        # Coarse, so that the last digits of an estimated pose do not make it another recording.
        digest.update(f"{len(scan.beam)} {scan.values[:3].abs().mean():.3f}".encode())
    return digest.hexdigest()
