"""The settings of a node."""

from pydantic import Field, model_validator

from pc_enhance.config.settings import Settings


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
