"""The settings that densifying and completing share."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field, FiniteFloat, ValidationError, field_validator

from pc_enhance.config.settings import Settings

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]
Precision = Literal["auto", "float32"]
Position = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
PositionAndAngles = tuple[
    FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat
]


class PipelineConfig(Settings):
    backend: BackendName = Field(
        default="auto",
        description="tensorrt, cuda or cpu; auto takes the first of these that passes its check.",
    )
    precision: Precision = Field(
        default="auto",
        description="auto runs the network in 16 bits where the hardware is faster that way.",
    )
    origin: Position | PositionAndAngles | None = Field(
        default=None,
        description="The sensor in the cloud's frame: x y z, or x y z roll pitch yaw in radians.",
    )

    @field_validator("origin", mode="wrap")
    @classmethod
    def _is_an_origin(cls, value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError("must be finite x y z, or x y z roll pitch yaw") from None
