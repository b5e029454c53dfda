"""The settings of kitti_player."""

from pydantic import Field

from pc_enhance.config.settings import Settings


class PlayerConfig(Settings):
    path: str = Field(min_length=1, description="A KITTI folder, a folder of point files or a bag.")
    topic: str = Field(default="", description="The cloud topic, where a bag has several.")
    beams: int = Field(
        default=16, ge=1, description="Thin scans to about this many beams; 64 leaves them whole."
    )
    rate: float = Field(default=1.0, gt=0, le=100, description="Times the recorded speed.")
    loop: bool = Field(default=True, description="Start again at the end.")
    wait_for: str = Field(
        default="", description="Names of nodes that must subscribe to points before play begins."
    )
