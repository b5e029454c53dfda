"""The settings that densifying and completing share."""

from typing import Literal

from pydantic import Field, FiniteFloat

from pc_enhance.config.settings import Settings

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]
Precision = Literal["auto", "float32"]


class PipelineConfig(Settings):
    backend: BackendName = Field(
        default="auto",
        description="tensorrt, cuda or cpu; auto takes the first of these that passes its check.",
    )
    precision: Precision = Field(
        default="auto",
        description="auto runs the network in 16 bits where the hardware is faster that way.",
    )
    origin: tuple[FiniteFloat, FiniteFloat, FiniteFloat] | None = Field(
        default=None,
        description="The sensor's x y z in the cloud's frame, where that is not the sensor's own.",
    )
