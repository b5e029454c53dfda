"""The surfaces that a run of `surface` or PUFM trains on, and each round's patches from them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from pc_enhance.cloud.records import as_records, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.io.depth import read_depth
from pc_enhance.io.files import read_points
from pc_enhance.io.meshes import MESH_SUFFIXES, read_mesh, sample_evenly
from pc_enhance.training.patch_files import PatchFile
from pc_enhance.training.recipe import PatchRecipe
from pc_enhance.training.sources import PatchSource, draw_source, matching, props
from pc_enhance.training.surfaces import DenseSurface, Patches

_POINTS_PER_MESH = 24_000
Surface = DenseSurface | PatchFile


class PatchCorpus:
    def __init__(self, recipe: PatchRecipe, root: Path) -> None:
        self._recipe = recipe
        # Every pattern is checked before the slow part starts.
        files = [matching(root, source.files) for source in recipe.sources]
        self._surfaces: list[list[Surface]] = []
        for number, (source, paths) in enumerate(zip(recipe.sources, files, strict=True)):
            rng = np.random.default_rng([recipe.seed, number])
            paths = [path for path in paths if path.name not in recipe.held_out]
            found = _simulate(source, root, rng) if source.simulate else _read(paths, source, rng)
            self._surfaces.append(
                [s for s in found if isinstance(s, PatchFile) or len(s.xyz) >= recipe.patch]
            )
        if not all(self._surfaces):
            raise CloudError(f"a source has no surface with a patch's {recipe.patch} points")

    def batches(self, rng: np.random.Generator) -> list[Patches]:
        """One round. The patches of a batch share a ratio."""
        recipe = self._recipe
        shares = np.array(list(recipe.ratios.values()))
        ratios = rng.choice(list(recipe.ratios), recipe.batches_per_round, p=shares / shares.sum())
        drawn = ([self._draw(int(ratio), rng) for _ in range(recipe.batch)] for ratio in ratios)
        return [Patches(*map(torch.stack, zip(*patches, strict=True))) for patches in drawn]

    def _draw(self, ratio: int, rng: np.random.Generator) -> Patches:
        surfaces = self._surfaces[draw_source(self._recipe.sources, rng)]
        return surfaces[rng.integers(len(surfaces))].patch(self._recipe.patch, ratio, rng)


def _read(paths: list[Path], source: PatchSource, rng: np.random.Generator) -> Iterator[Surface]:
    for path in tqdm(paths, "reading", unit="file", disable=None):
        suffix = path.suffix.lower()
        if suffix == ".h5":
            yield PatchFile.read(path, source.stored_input)
        elif suffix in MESH_SUFFIXES:
            seed = int(rng.integers(2**31))
            yield DenseSurface(*sample_evenly(read_mesh(path), _POINTS_PER_MESH, seed))
        else:
            xyz = read_depth(path) if suffix == ".png" else xyz_of(as_records(read_points(path)))
            yield DenseSurface.of_sensor(xyz, rng)


def _simulate(source: PatchSource, root: Path, rng: np.random.Generator) -> Iterator[Surface]:
    from pc_enhance.simulation.depth_camera import random_depth_frame
    from pc_enhance.simulation.drive import random_scan

    road_users, objects = props(source, root)
    for _ in tqdm(range(source.simulate), "simulating", unit="frame", disable=None):
        if source.sensor == "depth_camera":
            yield DenseSurface.of_sensor(random_depth_frame(rng, objects), rng)
        else:
            yield DenseSurface.of_sensor(xyz_of(random_scan(rng, road_users, objects)), rng)
