"""The settings of a node."""

from typing import Literal

from pydantic import Field, model_validator

from pc_enhance.config.settings import Settings

OutputLayout = Literal["input", "XYZI", "PointXYZIRC", "PointXYZIRCAEDT"]
_BOX_WAIT = "Seconds that a cloud waits for the boxes and transforms of its stamp."
_BOX_MAX_AGE = "Seconds between the stamps of a cloud and of boxes that still serve it."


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

    deadline_ms: float = Field(
        default=0.0,
        ge=0,
        le=600_000,
        description="Milliseconds from a cloud's arrival to its output. 0 sets no deadline.",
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
    error_after: float = Field(
        default=5.0,
        ge=0,
        le=3600,
        description="Seconds that a warning on /diagnostics lasts before it becomes an error.",
    )

    sensor_frame: str = Field(
        default="", description="The sensor's TF frame, for clouds that are in another frame."
    )
    box_wait: float = Field(default=0.05, gt=0, le=1, description=_BOX_WAIT)
    box_max_age: float = Field(default=0.3, ge=0, le=3600, description=_BOX_MAX_AGE)

    output_layout: OutputLayout = Field(
        default="input", description="input, XYZI, PointXYZIRC or PointXYZIRCAEDT."
    )
    mark_generated: bool = Field(
        default=False, description="Add the field `generated`: 0 for a measured point, else 1."
    )
    intensity_max: float = Field(
        default=0.0,
        ge=0,
        le=1e9,
        description="The intensity that becomes 255 in Autoware's layouts. 0 finds it out.",
    )
    input_reliability: Literal["auto", "reliable", "best_effort"] = Field(
        default="auto", description="auto, which follows the publishers, reliable or best_effort."
    )
    output_reliability: Literal["reliable", "best_effort"] = Field(
        default="reliable", description="reliable, which suits every subscriber, or best_effort."
    )

    @model_validator(mode="after")
    def _waits_before_killing(self) -> "NodeConfig":
        if self.frame_timeout > self.hang_timeout:
            raise ValueError("frame_timeout must not exceed hang_timeout")
        return self


class CompletingNodeConfig(NodeConfig):
    """A detector's boxes come well after their cloud, and another frame's would miss the car."""

    box_source: Literal["auto", "topic", "proposer"] = Field(
        default="auto",
        description="topic or proposer. auto takes the topic if `boxes` is remapped at the start.",
    )
    class_names: tuple[str, ...] | None = Field(
        default=None, description="The names of classes 0, 1, 2 and so on, for numbered classes."
    )
    box_wait: float = Field(default=0.1, gt=0, le=1, description=_BOX_WAIT)
    box_max_age: float = Field(default=0.02, ge=0, le=3600, description=_BOX_MAX_AGE)
