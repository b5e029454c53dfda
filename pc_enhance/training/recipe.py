"""A training run's configuration."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from pc_enhance.config import MAX_RATIO, LidarRatio, Settings
from pc_enhance.errors import ConfigError
from pc_enhance.models.pointcformer.config import SHAPENET_55, PointCFormerConfig, VehicleConfig
from pc_enhance.models.pufm.lidar import LidarConfig
from pc_enhance.models.pufm.surface import SurfaceConfig
from pc_enhance.models.pufm.unet import PATCH, RATIO, PufmConfig
from pc_enhance.training.alignment import Alignment
from pc_enhance.training.sources import PatchSource, ScanSource, Source

_SHIPPED = Path(__file__).with_name("configs")


class Recipe(Settings):
    model: str
    network: Settings
    #: A weight file to go on from; or a config, which is then trained first.
    start_from: str | None = None
    seed: int = Field(default=0, ge=0)
    #: A round draws fresh examples, learns each once, and saves a checkpoint.
    rounds: int = Field(ge=1)
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(default=0.004, gt=0, lt=1)
    weight_decay: float = Field(default=0.02, ge=0, lt=1)
    #: linear falls to zero at the end of the run. exponential is PointCFormer's.
    schedule: Literal["linear", "exponential"] = "linear"
    #: The longest gradient.
    clip_norm: float = Field(default=1.0, gt=0)


class LidarRecipe(Recipe):
    model: Literal["lidar"] = "lidar"
    network: LidarConfig = LidarConfig()
    sources: tuple[ScanSource, ...] = Field(min_length=1)
    #: The share of each round that is spent on each ratio.
    ratios: dict[LidarRatio, NonNegativeFloat] = Field(
        default={2: 0.1, 4: 0.75, 8: 0.15}, min_length=1
    )
    scans_per_round: int = Field(default=64, ge=1)
    columns_per_scan: int = Field(default=10_240, ge=8)
    batch: int = Field(default=4096, ge=8)


class PatchRecipe(Recipe):
    sources: tuple[PatchSource, ...] = Field(min_length=1)
    #: Names of files that the sources match, and that are not trained on.
    held_out: tuple[str, ...] = ()
    alignment: Alignment = "emd"
    ratios: dict[Annotated[int, Field(ge=2, le=MAX_RATIO)], PositiveFloat] = Field(
        default={2: 0.06, 4: 0.74, 8: 0.1, 16: 0.06, 32: 0.04}, min_length=1
    )
    #: The points of a dense patch, and the patches of a batch.
    patch: int = Field(default=2560, ge=256, le=16_384)
    batch: int = Field(default=1, ge=1)
    batches_per_round: int = Field(default=400, ge=1)

    @model_validator(mode="after")
    def _divides(self) -> "PatchRecipe":
        if any(self.patch % ratio for ratio in self.ratios):
            raise ValueError("patch must be a multiple of each ratio")
        return self


class SurfaceRecipe(PatchRecipe):
    model: Literal["surface"] = "surface"
    network: SurfaceConfig = SurfaceConfig()
    #: paper is flow matching alone. sampler adds the error that the Euler steps leave.
    objective: Literal["sampler", "paper"] = "sampler"


class PufmRecipe(PatchRecipe):
    """The defaults are the paper's."""

    model: Literal["pufm"] = "pufm"
    network: PufmConfig = PufmConfig()
    times: Literal["cosine", "uniform"] = "cosine"
    ratios: dict[Annotated[int, Field(ge=RATIO, le=RATIO)], PositiveFloat] = Field(
        default={RATIO: 1.0}, min_length=1
    )
    patch: int = Field(default=PATCH, ge=PATCH, le=16_384)
    batch: int = Field(default=32, ge=1)
    optimizer: Literal["muon", "adam"] = "adam"
    learning_rate: float = Field(default=1e-4, gt=0, lt=1)
    weight_decay: float = Field(default=0.0, ge=0, lt=1)


class CompletionRecipe(Recipe):
    """The weights of the losses default to the paper's."""

    network: PointCFormerConfig = PointCFormerConfig()
    coarse_weight: float = Field(default=1.0, ge=0, le=100)
    denoising_weight: float = Field(default=0.5, ge=0, le=100)
    #: Estimate each half of a Chamfer distance from this many points. Unset: from all of them.
    chamfer_sample: int | None = Field(default=None, ge=16)
    batch: int = Field(default=16, ge=1)


class VehicleRecipe(CompletionRecipe):
    """Its sources are meshes of vehicles: metres, x forward, z up."""

    model: Literal["vehicle"] = "vehicle"
    network: VehicleConfig = VehicleConfig()
    sources: tuple[Source, ...] = Field(min_length=1)
    #: Names of files that the sources match, and that are not trained on.
    held_out: tuple[str, ...] = ()
    #: Up to this share of the true points are what the sensor would see between its beams.
    in_sight_share: float = Field(default=0.0, ge=0, le=0.5)
    views_per_round: int = Field(default=1200, ge=1)
    batches_per_round: int = Field(default=256, ge=1)
    batch: int = Field(default=32, ge=1)
    coarse_weight: float = Field(default=0.25, ge=0, le=100)
    denoising_weight: float = Field(default=0.05, ge=0, le=100)
    chamfer_sample: int | None = Field(default=384, ge=16)
    learning_rate: float = Field(default=0.002, gt=0, lt=1)


class PointCFormerRecipe(CompletionRecipe):
    """The defaults are the paper's. A round is an epoch."""

    model: Literal["pointcformer"] = "pointcformer"
    dataset: Literal["pcn", "shapenet"]
    #: Under the data root: PCN's folder, or that of ShapeNet's train.txt.
    folder: str = "."
    #: Synsets to train on. Empty: all.
    categories: tuple[str, ...] = ()
    #: Thin the inputs ever further, to those of a LiDAR.
    sparse_inputs: bool = False
    validate_every: int = Field(default=10, ge=1)
    rounds: int = Field(default=600, ge=1)
    optimizer: Literal["muon", "adam"] = "adam"
    learning_rate: float = Field(default=1e-4, gt=0, lt=1)
    weight_decay: float = Field(default=5e-4, ge=0, lt=1)
    schedule: Literal["linear", "exponential"] = "exponential"
    clip_norm: float = Field(default=10.0, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _sized_for_its_data(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"network": SHAPENET_55, **values} if values.get("dataset") == "shapenet" else values

    @model_validator(mode="after")
    def _has_no_context(self) -> "PointCFormerRecipe":
        if self.network.context:
            raise ValueError("network.context must be 0, since these data sets give none")
        return self


RECIPES: dict[str, type[Recipe]] = {
    "lidar": LidarRecipe,
    "surface": SurfaceRecipe,
    "pufm": PufmRecipe,
    "vehicle": VehicleRecipe,
    "pointcformer": PointCFormerRecipe,
}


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
        model = values.get("model", "lidar")
        if not isinstance(model, str) or model not in RECIPES:
            raise ConfigError(f"model: choose {', '.join(RECIPES)}, not {model!r}")
        return RECIPES[model].checked(**{str(name): value for name, value in values.items()})
    except (yaml.YAMLError, ConfigError) as error:
        raise ConfigError(f"{path}: {' '.join(str(error).split())}") from None
