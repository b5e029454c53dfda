"""Finding and reading the files that a recipe's sources name."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pc_enhance.errors import ConfigError
from pc_enhance.io.files import read_points
from pc_enhance.training.recipe import Source


def matching(root: Path, patterns: tuple[str, ...]) -> list[Path]:
    files = []
    for pattern in patterns:
        whole = (root / pattern).absolute()
        found = sorted(Path(whole.anchor).glob(str(whole.relative_to(whole.anchor))))
        if not found:
            raise ConfigError(f"{root / pattern}: no such files; --data-root sets the folder")
        files += found
    return files


def read_scan(path: Path) -> np.ndarray:
    if path.suffix.lower() != ".pcd":
        return read_points(path)
    from pypcd4 import PointCloud

    return PointCloud.from_path(path).pc_data


def props(source: Source, root: Path) -> list[list[np.ndarray]]:
    """The road users and the objects that furnish its simulated scenes."""
    from pc_enhance.simulation.scene import load_props

    return [
        load_props(matching(root, (f"{folder}/**/*.ply",))) if folder else []
        for folder in (source.road_users, source.objects)
    ]


def draw_source(sources: Sequence[Source], rng: np.random.Generator) -> int:
    weights = np.array([source.weight for source in sources])
    return int(rng.choice(len(weights), p=weights / weights.sum()))
