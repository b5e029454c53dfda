"""What the trainer needs to know about each kind of model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Generator, Tensor

from pc_enhance.training.completion_loss import completion_loss
from pc_enhance.training.corpus import Corpus
from pc_enhance.training.lidar_loss import lidar_loss
from pc_enhance.training.patch_corpus import PatchCorpus
from pc_enhance.training.pufm_loss import pufm_loss
from pc_enhance.training.surface_loss import surface_loss
from pc_enhance.training.vehicle_corpus import VehicleCorpus


class Batches(Protocol):
    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One round."""


class Course(NamedTuple):
    #: (recipe, data root)
    corpus: Callable[[Any, Path], Batches]
    #: (recipe, network, batch, generator) -> the "loss", and figures to watch
    loss: Callable[[Any, Any, Any, Generator], dict[str, Tensor]]
    #: Whether the loss follows the network to a GPU.
    uses_gpu: bool = False


COURSES = {
    "lidar": Course(Corpus, lambda _, *arguments: lidar_loss(*arguments)),
    "surface": Course(PatchCorpus, surface_loss),
    "pufm": Course(PatchCorpus, pufm_loss, uses_gpu=True),
    "vehicle": Course(VehicleCorpus, completion_loss, uses_gpu=True),
}
