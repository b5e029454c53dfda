"""The settings of densifying."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import (
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from pc_enhance.config.pipeline import PipelineConfig
from pc_enhance.config.settings import Settings

LidarRatio = Literal[2, 4, 8]
MAX_RATIO = 32
Budget = PositiveInt | Literal["live", "none"]
_BUDGET = "The most new points, spent where the cloud is sparsest; live suits 10 Hz on two cores."


class RegionConfig(Settings):
    """Where points may be generated. Measured points pass through wherever they are."""

    min_range: float = Field(
        default=0.0, ge=0, le=1000, description="Generate nothing nearer to the sensor, in metres."
    )
    max_range: float = Field(
        default=1000.0,
        gt=0,
        le=1000,
        description="Generate nothing farther from the sensor, in metres.",
    )
    crop_box: tuple[float, float, float, float, float, float] | None = Field(
        default=None,
        description=(
            "Generate only inside x_min y_min z_min x_max y_max z_max, in the cloud's frame."
        ),
    )
    skip_ground: bool = Field(default=False, description="Generate nothing on the ground.")

    @property
    def is_limited(self) -> bool:
        return any(getattr(self, name) != value for name, value in RegionConfig())

    @model_validator(mode="after")
    def _has_room(self) -> "RegionConfig":
        if self.min_range >= self.max_range:
            raise ValueError("min_range must be less than max_range")
        if self.crop_box and not all(self.crop_box[i] < self.crop_box[i + 3] for i in range(3)):
            raise ValueError("crop_box: each minimum must be less than its maximum")
        return self


class UpsampleConfig(RegionConfig, PipelineConfig):
    """Everything that `Upsampler` can be told."""

    model: str = Field(
        default="auto",
        min_length=1,
        description="auto, lidar, surface, or the path of a weight file.",
    )
    ratio: int = Field(
        default=4,
        ge=2,
        le=MAX_RATIO,
        description="The most output points per input point. lidar rounds it down to 2, 4 or 8.",
    )
    steps: int | None = Field(
        default=None,
        ge=1,
        le=16,
        description="Euler steps of the flow. Unset: 1 for lidar, 3 for surface and 5 for PUFM.",
    )
    min_confidence: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="lidar drops the new points that it trusts less; surface holds them back.",
    )
    budget: Budget = Field(default="none", description=_BUDGET)
    denoise: bool = Field(
        default=False, description="Move measured points onto the surface, in clouds without beams."
    )
    whole_cloud: bool = Field(
        default=False, description="Run a PUFM network on the whole cloud at once, not on patches."
    )

    def budget_or(self, live: int) -> int | None:
        """The most new points, for a model that keeps up with a sensor at `live`."""
        if isinstance(self.budget, int):
            return self.budget
        return live if self.budget == "live" else None

    @field_validator("budget", mode="wrap")
    @classmethod
    def _is_a_budget(cls, value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError("must be a number of points over 0, live or none") from None


class LiveUpsampleConfig(UpsampleConfig):
    """The same, with the node's defaults."""

    budget: Budget = Field(default="live", description=_BUDGET)
