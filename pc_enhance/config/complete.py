"""The settings of completing vehicles."""

from typing import Annotated

from pydantic import Field

from pc_enhance.config.pipeline import PipelineConfig

VehicleModel = Annotated[
    str, Field(min_length=1, description="vehicle, or the path of a weight file.")
]


class CompleteConfig(PipelineConfig):
    """Everything that `Completer` can be told."""

    model: VehicleModel = "vehicle"
    points_per_object: int = Field(
        default=4096, ge=64, le=16_384, description="The most new points on one vehicle."
    )
    max_objects: int = Field(
        default=64,
        ge=1,
        le=1024,
        description="The most vehicles tried in one cloud, nearest first.",
    )
    check: bool = Field(
        default=True,
        description="Reject completions that miss the measured points or fill seen-through space.",
    )
