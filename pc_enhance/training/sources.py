"""A recipe's sources of clouds, and the files that they name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from pc_enhance.config import Settings
from pc_enhance.errors import ConfigError


class Source(Settings):
    """Dense clouds to learn from: files, or simulated ones."""

    #: Patterns under the data root.
    files: tuple[str, ...] = ()
    #: How many scans to simulate, and the folders of meshes, if any, to furnish them with.
    simulate: int = Field(default=0, ge=0, le=10_000)
    road_users: str | None = None
    objects: str | None = None
    #: How often it is drawn, against the other sources.
    weight: float = Field(default=1.0, gt=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _is_one_kind(self) -> "Source":
        if bool(self.files) == bool(self.simulate):
            raise ValueError("give either files or simulate")
        return self


class ScanSource(Source):
    #: The share of its examples that are thinned further and rescaled, to look like other sensors.
    reshape: float = Field(default=0.0, ge=0, le=1)
    #: The share of those that also get the blind zone of a vehicle's roof.
    shadow: float = Field(default=0.0, ge=0, le=1)


class PatchSource(Source):
    """Its files are meshes, depth images, point files, or the .h5 patches of PU-GAN and PU1K."""

    sensor: Literal["depth_camera", "lidar"] = "depth_camera"
    #: Take an .h5 file's own sparse patches, where the paper draws them from the dense ones.
    stored_input: bool = False


def matching(root: Path, patterns: tuple[str, ...]) -> list[Path]:
    files = []
    for pattern in patterns:
        whole = (root / pattern).absolute()
        found = sorted(Path(whole.anchor).glob(str(whole.relative_to(whole.anchor))))
        if not found:
            raise ConfigError(f"{root / pattern}: no such files; --data-root sets the folder")
        files += found
    return files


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
