"""Steps of the trainer, with a shipped config's network and loss, on simulated data."""

import math
from collections.abc import Iterator
from time import monotonic
from typing import Any

import numpy as np

from pc_enhance.timing.case import Figures, LeftOut, Trial
from pc_enhance.timing.figures import summary


def prepare(trial: Trial) -> None:
    import trimesh

    from pc_enhance.simulation.plain_car import plain_car

    trimesh.Trimesh(**trimesh.triangles.to_kwargs(plain_car())).export(trial.folder / "car.ply")


def measure(trial: Trial) -> Figures:
    import torch

    from pc_enhance.training.courses import COURSES
    from pc_enhance.training.recipe import load_recipe
    from pc_enhance.training.trainer import fit

    if not hasattr(torch.optim, "Muon"):
        raise LeftOut("needs torch 2.9 or later")
    shipped, stamps = load_recipe(trial.options["model"]), list[float]()
    changes = {"start_from": None, "rounds": 1, **_little_data(shipped.model, trial.settings)}
    recipe = shipped.checked(**dict(shipped) | changes | trial.settings)

    def steps(batches: Any) -> Iterator[Any]:
        for step in range(trial.runs + 1):
            yield batches[step % len(batches)]
            stamps.append(monotonic())
            if step and stamps[-1] - stamps[0] > trial.seconds:
                return

    course = COURSES[recipe.model]._replace(
        round=lambda corpus, rng, _: (trial.runs + 1, steps(corpus.batches(rng)))
    )
    fit(recipe, course, trial.folder, trial.folder / "run", math.inf)
    batch = trial.settings["batch"]
    figures = summary(1e3 * np.diff(stamps), stamps[0] - trial.started)
    return figures | {"batch": batch, "work": batch * trial.settings.get("patch", 1)}


def _little_data(model: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Enough for a batch or two, since drawing a whole round takes longer than all its timing."""
    if model == "vehicle":
        return {"sources": [{"files": ["car.ply"]}], "views_per_round": 12}
    simulated = {"sources": [{"simulate": 2}], "ratios": {4: 1.0}}
    if model == "surface":
        return simulated | {"batches_per_round": 2}
    return simulated | {"scans_per_round": 2 + settings["batch"] // 2048}
