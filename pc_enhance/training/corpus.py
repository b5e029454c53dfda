"""The full scans that a run trains on, and each round's batches from them."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from pc_enhance.errors import CloudError
from pc_enhance.io.files import read_points
from pc_enhance.training.recipe import LidarRecipe
from pc_enhance.training.shadow import shadowed
from pc_enhance.training.sources import ScanSource, draw_source, matching, props
from pc_enhance.training.withheld import DenseScan, Examples, augment, withhold

_log = logging.getLogger(__name__)


class Corpus:
    def __init__(self, recipe: LidarRecipe, root: Path) -> None:
        self._recipe = recipe
        # Every pattern is checked before the slow part starts.
        files = [matching(root, source.files) for source in recipe.sources]
        self._scans = [
            list(_read(paths) if paths else _simulate(source, root, [recipe.seed, number]))
            for number, (source, paths) in enumerate(zip(recipe.sources, files, strict=True))
        ]
        if not all(self._scans):
            raise CloudError("a source has no scan in which beams were found")

    def batches(self, rng: np.random.Generator) -> list[Examples]:
        """One round, shuffled. The columns of a batch share a ratio."""
        recipe = self._recipe
        drawn = (
            [self._draw(ratio, rng) for _ in range(round(share * recipe.scans_per_round))]
            for ratio, share in recipe.ratios.items()
        )
        return shuffled_batches(drawn, recipe.batch, rng)

    def _draw(self, ratio: int, rng: np.random.Generator) -> Examples | None:
        number = draw_source(self._recipe.sources, rng)
        scans, source = self._scans[number], self._recipe.sources[number]
        dense, reshape = scans[rng.integers(len(scans))], rng.random() < source.reshape
        if reshape and source.shadow and rng.random() < source.shadow:
            dense = shadowed(dense, rng)
        # Strides teach wide gaps on real scenes, as long as five beams are left.
        stride = min(int(rng.choice([1, 1, 2, 3])), dense.beams // (5 * ratio)) if reshape else 1
        examples = withhold(dense, ratio, self._recipe.columns_per_scan, rng, max(stride, 1))
        return augment(examples, reshape, rng) if examples else None


def shuffled_batches(
    groups: Iterable[list[Examples | None]], size: int, rng: np.random.Generator
) -> list[Examples]:
    """Each batch mixes the columns of one group."""
    batches = []
    for group in groups:
        if found := [examples for examples in group if examples]:
            pool = Examples(*map(torch.cat, zip(*found, strict=True)))
            order = torch.from_numpy(rng.permutation(len(pool.known)))
            batches += [pool.at(rows) for rows in order.split(size) if len(rows) == size]
    if not batches:
        raise CloudError(
            f"a round gave no batch of {size} columns: the scans need at least three "
            "times the ratio in beams; or raise scans_per_round"
        )
    return [batches[index] for index in rng.permutation(len(batches))]


def _read(paths: list[Path]) -> Iterator[DenseScan]:
    for path in tqdm(paths, "reading", unit="scan", disable=None):
        if scan := DenseScan.of(read_points(path)):
            yield scan
        else:
            _log.warning("%s: no beams found, so it is left out", path)


def _simulate(source: ScanSource, root: Path, seed: list[int]) -> Iterator[DenseScan]:
    from pc_enhance.simulation.drive import random_scan

    road_users, objects = props(source, root)
    for number in tqdm(range(source.simulate), "simulating", unit="scan", disable=None):
        rng = np.random.default_rng([*seed, number])
        if scan := DenseScan.of(random_scan(rng, road_users, objects)):
            yield scan
