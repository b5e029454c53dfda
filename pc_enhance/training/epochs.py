"""PCN or ShapeNet as a course: a round is one pass over the training shapes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pc_enhance.errors import CloudError, ConfigError
from pc_enhance.evaluation.comparison import Figures
from pc_enhance.evaluation.completion import protocol
from pc_enhance.evaluation.completion.layouts import Item, items_of
from pc_enhance.evaluation.completion.scoring import overall, score_trials
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.training import team
from pc_enhance.training.completion_loss import CompletionBatch
from pc_enhance.training.recipe import PointCFormerRecipe

_MOST_VALIDATED = 800


def most_sparse_points(epoch: int) -> int:
    """The fine-tuning for KITTI draws fewer input points than this."""
    return max(768 // (1 + epoch // 50), 64)


class Epochs:
    """Shapes are read as they are needed, and each process reads only its own."""

    def __init__(self, recipe: PointCFormerRecipe, data_root: Path) -> None:
        self._recipe = recipe
        items = partial(items_of, data_root / recipe.folder, recipe.dataset)
        self._items = items("train", recipe.categories)
        if len(self._items) < recipe.batch:
            raise ConfigError(f"batch: {recipe.batch} is over the {len(self._items)} shapes")
        self._complete_points = len(protocol.read_xyz(self._items[0].truth))
        # ShapeNet has no split for validation. No choice of weights rests on these figures.
        held_out = items("val" if recipe.dataset == "pcn" else "test", recipe.categories)
        self._held_out = held_out[:: -(-len(held_out) // _MOST_VALIDATED)]

    def round(self, rng: np.random.Generator, epoch: int) -> tuple[int, Iterator[CompletionBatch]]:
        count, size = len(self._items) // self._recipe.batch, self._recipe.batch
        numbers = rng.permutation(len(self._items))[: count * size].reshape(count, size)
        make = partial(self._batch, epoch, int(rng.integers(2**62)))

        def one_ahead() -> Iterator[CompletionBatch]:
            with ThreadPoolExecutor(1) as reader:
                coming = reader.submit(make, numbers[0])
                for following in numbers[1:]:
                    ready, coming = coming, reader.submit(make, following)
                    yield ready.result()
                yield coming.result()

        return count, one_ahead()

    def validate(self, net: PointCFormer, rounds_done: int) -> Figures:
        """Nothing, except after every few rounds and after the last."""
        recipe = self._recipe
        if rounds_done % recipe.validate_every and rounds_done < recipe.rounds:
            return {}
        # Of ShapeNet's 24 trials on each shape, that of moderate difficulty at the first corner.
        settings = recipe.dataset, recipe.network.input_points, ["moderate"]
        trials = (next(protocol.trials(item, *settings)) for item in self._held_out)
        try:
            return overall(score_trials(net.eval(), trials))
        finally:
            net.train()

    def _batch(self, epoch: int, seed: int, numbers: np.ndarray) -> CompletionBatch:
        own = numbers[team.own_rows(len(numbers)).numpy()]
        pairs = [self._pair(self._items[n], epoch, np.random.default_rng([seed, n])) for n in own]
        given, complete = (torch.from_numpy(np.stack(side)) for side in zip(*pairs, strict=True))
        return CompletionBatch(given, complete, torch.ones(len(own), 0), torch.ones(len(own), 1, 3))

    def _pair(
        self, item: Item, epoch: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        points, complete = self._recipe.network.input_points, protocol.read_xyz(item.truth)
        if len(complete) != self._complete_points:
            raise CloudError(
                f"{item.truth}: has {len(complete):,} points, where the first shape has "
                f"{self._complete_points:,}"
            )
        if self._recipe.dataset == "shapenet":
            complete, direction = protocol.in_unit_sphere(complete), rng.normal(size=3)
            rest = protocol.cut(
                complete, direction / np.linalg.norm(direction), rng.uniform(0.25, 0.75)
            )
            given = protocol.spread(rest, points)
        else:
            view = protocol.read_xyz(item.partials[rng.integers(len(item.partials))])
            mirror = np.array([rng.choice([-1, 1]), 1, rng.choice([-1, 1])], np.float32)
            given, complete = rng.permutation(view)[:points] * mirror, complete * mirror
        if self._recipe.sparse_inputs:
            given = protocol.spread(given, int(rng.integers(1, most_sparse_points(epoch))))
        return protocol.padded(given, points), complete
