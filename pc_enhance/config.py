"""The one typed, validated configuration: it feeds the Python API, the command and the nodes."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from pc_enhance.errors import ConfigError

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]
Precision = Literal["auto", "float32"]
LidarRatio = Literal[2, 4, 8]
MAX_RATIO = 32
Budget = PositiveInt | Literal["live", "none"]
_BUDGET = "The most new points, spent where the cloud is sparsest; live suits 10 Hz on two cores."
SettingsT = TypeVar("SettingsT", bound="Settings")


class Settings(BaseModel):
    """A frozen group of settings that rejects unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls: type[SettingsT], /, **values: Any) -> SettingsT:
        """Build from `values`, or raise a one-line ConfigError that names each bad setting."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise ConfigError("; ".join(map(_describe, error.errors()))) from None


def _describe(problem: Any) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{name}: no such setting"
    if problem["type"] == "missing":
        return f"{name}: a value is needed"
    return f"{name}: {message[0].lower()}{message[1:]}, not {problem['input']!r}"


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


class UpsampleConfig(RegionConfig):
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
    backend: BackendName = Field(
        default="auto",
        description="tensorrt, cuda or cpu; auto takes the first of these that passes its check.",
    )
    precision: Precision = Field(
        default="auto",
        description="auto runs the network in 16 bits where the hardware is faster that way.",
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
    origin: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None = Field(
        default=None,
        description="The sensor's x y z in the cloud's frame, where that is not the sensor's own.",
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


class NodeConfig(Settings):
    """What a node is told beside its pipeline's settings."""

    autostart: bool = Field(
        default=True, description="Configure and activate at start, with no lifecycle manager."
    )
    build_only: bool = Field(
        default=False, description="Build the model's TensorRT engine and exit."
    )
    threads: int = Field(
        default=0, ge=0, le=256, description="CPU threads for inference. 0 leaves it to PyTorch."
    )
    startup_wait: float = Field(
        default=10.0,
        ge=0,
        le=3600,
        description="Seconds that configuring waits for the model. Later, clouds pass through.",
    )
    frame_timeout: float = Field(
        default=1.0,
        gt=0,
        le=600,
        description="Seconds that a cloud waits for its new points before it passes through.",
    )
    hang_timeout: float = Field(
        default=10.0,
        gt=0,
        le=3600,
        description="Seconds on one cloud after which the worker is killed and restarted.",
    )

    box_wait: float = Field(
        default=0.05, gt=0, le=1, description="Seconds that a cloud waits for boxes of its stamp."
    )
    box_max_age: float = Field(
        default=0.3,
        ge=0,
        le=3600,
        description="Seconds between the stamps of a cloud and of boxes that still serve it.",
    )

    @model_validator(mode="after")
    def _waits_before_killing(self) -> "NodeConfig":
        if self.frame_timeout > self.hang_timeout:
            raise ValueError("frame_timeout must not exceed hang_timeout")
        return self
