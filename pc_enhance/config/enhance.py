"""The settings of densifying and completing together."""

from pc_enhance.config.complete import CompleteConfig, VehicleModel
from pc_enhance.config.upsample import LiveUpsampleConfig


class EnhanceConfig(LiveUpsampleConfig, CompleteConfig):
    """`model` is the one that densifies."""

    vehicle_model: VehicleModel = "vehicle"

    def upsampling(self) -> LiveUpsampleConfig:
        return LiveUpsampleConfig(**self.model_dump(include=set(LiveUpsampleConfig.model_fields)))

    def completing(self) -> CompleteConfig:
        shared = self.model_dump(include=set(CompleteConfig.model_fields))
        return CompleteConfig.checked(**shared | {"model": self.vehicle_model})
