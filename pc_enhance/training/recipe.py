"""A training run's configuration."""

from pathlib import Path

import yaml
from pydantic import Field, NonNegativeFloat, model_validator

from pc_enhance.config import Ratio, Settings
from pc_enhance.errors import ConfigError
from pc_enhance.models.pufm.lidar import LidarConfig

_SHIPPED = Path(__file__).with_name("configs")


class Source(Settings):
    """Full scans to withhold beams from: files, or simulated ones."""

    #: Patterns under the data root.
    files: tuple[str, ...] = ()
    #: How many scans to simulate, and the folders of meshes, if any, to furnish them with.
    simulate: int = Field(default=0, ge=0, le=10_000)
    road_users: str | None = None
    objects: str | None = None
    #: How often it is drawn, against the other sources.
    weight: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    #: The share of its examples that are thinned further and rescaled, to look like other sensors.
    reshape: float = Field(default=0.0, ge=0, le=1)

    @model_validator(mode="after")
    def _is_one_kind(self) -> "Source":
        if bool(self.files) == bool(self.simulate):
            raise ValueError("give either files or simulate")
        return self


class Recipe(Settings):
    network: LidarConfig = LidarConfig()
    sources: tuple[Source, ...] = Field(min_length=1)
    #: The share of each round that is spent on each ratio.
    ratios: dict[Ratio, NonNegativeFloat] = Field(default={2: 0.1, 4: 0.75, 8: 0.15}, min_length=1)
    seed: int = Field(default=0, ge=0)
    #: A round draws fresh columns from thinned scans, learns each once, and saves a checkpoint.
    rounds: int = Field(ge=1)
    scans_per_round: int = Field(default=64, ge=1)
    columns_per_scan: int = Field(default=10_240, ge=8)
    batch: int = Field(default=4096, ge=8)
    learning_rate: float = Field(default=0.004, gt=0, lt=1)
    weight_decay: float = Field(default=0.02, ge=0, lt=1)


def load_recipe(name_or_path: str) -> Recipe:
    """A shipped config by name, or a YAML file."""
    shipped = {path.stem: path for path in _SHIPPED.glob("*.yaml")}
    path = shipped.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise ConfigError(f"{path}: no such config; shipped configs: {', '.join(sorted(shipped))}")
    try:
        values = yaml.safe_load(path.read_bytes())
        if not isinstance(values, dict):
            raise ConfigError("must be a mapping of settings")
        return Recipe.checked(**{str(name): value for name, value in values.items()})
    except (yaml.YAMLError, ConfigError) as error:
        raise ConfigError(f"{path}: {' '.join(str(error).split())}") from None
