"""One round of training."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from pc_enhance.backends.cpu import has_native_bfloat16
from pc_enhance.errors import PcEnhanceError
from pc_enhance.training import team
from pc_enhance.training.courses import Course
from pc_enhance.training.optimizers import learning_rate, take_step
from pc_enhance.training.parallel import shared_objective
from pc_enhance.training.recipe import Recipe


class Learner:
    def __init__(
        self,
        recipe: Recipe,
        course: Course,
        root: Path,
        net: nn.Module,
        optimizers: list[Optimizer],
    ) -> None:
        self._recipe, self._course, self._net, self._optimizers = recipe, course, net, optimizers
        self._corpus = course.corpus(recipe, root)
        self._objective = shared_objective(net, partial(course.loss, recipe))

    def run_round(self, number: int, stride: int) -> dict[str, float]:
        """It stands for `stride` rounds of the schedule. Returns its figures' means."""
        recipe, net = self._recipe, self._net
        # Seeded by its number alone, so that a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([recipe.seed, number])
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        count, batches = self._course.round(self._corpus, rng, number)
        in_bfloat16 = has_native_bfloat16()
        means: Counter[str] = Counter()
        for step, batch in enumerate(batches):
            with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
                figures = self._objective(batch, generator)
            net.zero_grad()
            figures["loss"].backward()
            if not nn.utils.clip_grad_norm_(net.parameters(), recipe.clip_norm).isfinite():
                raise PcEnhanceError(
                    f"training diverged in round {number + 1}: lower learning_rate"
                )
            rate = learning_rate(recipe, number + stride * (step + 0.5) / count)
            for optimizer in self._optimizers:
                take_step(optimizer, rate, in_bfloat16)
            means.update({name: value.item() / count for name, value in figures.items()})
        shared = team.total(torch.tensor(list(means.values()))) / team.size()
        return dict(zip(means, shared.tolist(), strict=True))

    def validate(self, rounds_done: int) -> dict[str, float]:
        return team.from_first(partial(self._course.validate, self._corpus, self._net, rounds_done))
