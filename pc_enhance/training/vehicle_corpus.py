"""Examples for `vehicle`: simulated views of meshes, in boxes with a detector's errors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pc_enhance.errors import ConfigError
from pc_enhance.ops.points import farthest_points
from pc_enhance.pipelines.vehicles.crops import AROUND_M, AROUND_POINTS, crop, to_network
from pc_enhance.simulation.scene import load_props
from pc_enhance.simulation.vehicles import in_sight, is_on_vehicle, outer_surface, parked, view
from pc_enhance.training.completion_loss import CompletionBatch
from pc_enhance.training.recipe import VehicleRecipe
from pc_enhance.training.sources import matching
from pc_enhance.training.vehicle_examples import Views, as_detected, reshaped

_SURFACE_POINTS, _SURFACE_RAYS = 4096, 32_768
_VIEWS_PER_SCENE, _FEWEST_RETURNS, _TRIES = 6, 6, 100


class _Vehicle(NamedTuple):
    triangles: np.ndarray
    surface: Tensor  # (3, G)
    size: np.ndarray


class VehicleCorpus:
    def __init__(self, recipe: VehicleRecipe, data_root: Path) -> None:
        self._recipe = recipe
        self._paths: list[Path] = []
        weights: list[float] = []
        for source in recipe.sources:
            found = set(matching(data_root, source.files))
            paths = sorted(path for path in found if path.name not in recipe.held_out)
            if not paths:
                raise ConfigError(f"{data_root}: all of {', '.join(source.files)} are held out")
            self._paths += paths
            weights += [source.weight / len(paths)] * len(paths)
        self._shares = np.array(weights) / sum(weights)
        self._vehicles: dict[Path, _Vehicle] = {}

    def batches(self, rng: np.random.Generator) -> Sequence[CompletionBatch]:
        rows: list[tuple[Tensor, ...]] = []
        while len(rows) < self._recipe.views_per_round:
            rows += self._views_of(self._paths[rng.choice(len(self._paths), p=self._shares)], rng)
        views = Views(*map(torch.stack, zip(*rows, strict=True)))
        return _Round(self._recipe, views, int(rng.integers(2**62)))

    def _views_of(self, path: Path, rng: np.random.Generator) -> list[tuple[Tensor, ...]]:
        if path not in self._vehicles:
            self._vehicles[path] = _load(path)
        triangles, surface, size = self._vehicles[path]
        scene, rows = parked(triangles, rng), []
        for attempt in range(_TRIES):
            if attempt % 20 == 19:  # Its surroundings may hide it.
                scene = parked(triangles, rng)
            xyz, sensor = view(scene, size, AROUND_M, rng)
            xyz = xyz[np.sort(rng.permutation(len(xyz))[:AROUND_POINTS])]
            on_it = is_on_vehicle(xyz, size)
            if on_it.sum() >= _FEWEST_RETURNS:
                spare = (0, AROUND_POINTS - len(xyz))
                marks = np.pad(on_it, spare), np.pad(np.ones_like(on_it), spare)
                numbers = np.pad(xyz.T, [(0, 0), spare]), sensor[:, None]
                floats = [torch.from_numpy(part).float() for part in numbers]
                truth = surface
                if rays := int(self._recipe.in_sight_share * _SURFACE_POINTS):
                    seen = torch.from_numpy(in_sight(scene, size, sensor, rays, rng).T).float()
                    truth = torch.cat([surface[:, : _SURFACE_POINTS - seen.shape[1]], seen], 1)
                rows.append((*floats, truth, *map(torch.from_numpy, marks)))
            if len(rows) == _VIEWS_PER_SCENE:
                break
        if not rows:
            raise ConfigError(f"{path}: no LiDAR sees it; meshes are in metres, with z up")
        return rows


def _load(path: Path) -> _Vehicle:
    triangles = load_props([path])[0]
    hits = outer_surface(triangles, _SURFACE_RAYS, np.random.default_rng(0))
    points = torch.from_numpy(hits).float()
    surface = points[farthest_points(points[None], _SURFACE_POINTS)[0]]
    return _Vehicle(triangles, surface.T.contiguous(), np.ptp(triangles, axis=(0, 1)))


class _Round(Sequence[CompletionBatch]):
    """Batches are made as they are asked for: a round's would fill a gigabyte."""

    def __init__(self, recipe: VehicleRecipe, views: Views, seed: int) -> None:
        self._recipe, self._views, self._seed = recipe, views, seed

    def __len__(self) -> int:
        return self._recipe.batches_per_round

    @torch.no_grad()
    def __getitem__(self, index: Any) -> Any:
        random = torch.Generator().manual_seed(self._seed + range(len(self))[index])
        rows = torch.randint(len(self._views.valid), (self._recipe.batch,), generator=random)
        views = reshaped(Views(*(part[rows] for part in self._views)), random)
        views, boxes, fitted = as_detected(views, random)
        crops = crop(views.xyz, views.valid, boxes, fitted, self._recipe.network.input_points)
        scale = crops.scale.abs()
        # A bus's errors count as a car's would, or its few meshes would outweigh all the cars.
        scale = scale / (scale.prod(1, keepdim=True) ** (1 / 3) / 1.6).clamp(min=1)
        complete = to_network(views.surface, crops, boxes)
        return CompletionBatch(crops.points, complete, crops.context, scale[:, None])
