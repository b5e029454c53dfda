"""What the trainer needs to know about each kind of model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Generator, Tensor

from pc_enhance.training import team
from pc_enhance.training.completion_loss import completion_loss
from pc_enhance.training.corpus import Corpus
from pc_enhance.training.epochs import Epochs
from pc_enhance.training.lidar_loss import lidar_loss
from pc_enhance.training.patch_corpus import PatchCorpus
from pc_enhance.training.pufm_loss import pufm_loss
from pc_enhance.training.surface_loss import surface_loss
from pc_enhance.training.vehicle_corpus import VehicleCorpus


def _split_round(corpus: Any, rng: np.random.Generator, _: int) -> tuple[int, Iterable[Any]]:
    batches = corpus.batches(rng)
    return len(batches), map(team.own_part, batches)


class Course(NamedTuple):
    #: (recipe, data root)
    corpus: Callable[[Any, Path], Any]
    #: (recipe, network, batch, generator) -> the "loss", and figures to watch
    loss: Callable[[Any, Any, Any, Generator], dict[str, Tensor]]
    #: Whether the loss follows the network to a GPU.
    uses_gpu: bool = False
    #: (corpus, rng, the round's number) -> how many batches, and this process's rows of each
    round: Callable[[Any, np.random.Generator, int], tuple[int, Iterable[Any]]] = _split_round
    #: (corpus, network, rounds done) -> figures on data that is not trained on, when they are due
    validate: Callable[[Any, Any, int], dict[str, float]] = lambda *_: {}


COURSES = {
    "lidar": Course(Corpus, lambda _, *arguments: lidar_loss(*arguments)),
    "surface": Course(PatchCorpus, surface_loss),
    "pufm": Course(PatchCorpus, pufm_loss, uses_gpu=True),
    "vehicle": Course(VehicleCorpus, completion_loss, uses_gpu=True),
    "pointcformer": Course(Epochs, completion_loss, True, Epochs.round, Epochs.validate),
}
