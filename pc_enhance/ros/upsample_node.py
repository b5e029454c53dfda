"""The `upsample_node` executable."""

import sys

from pc_enhance.config import LiveUpsampleConfig
from pc_enhance.ros.cloud_node import CloudNode
from pc_enhance.ros.executable import run_node


class UpsampleNode(CloudNode):
    default_name = "upsample"
    pipeline = "pc_enhance:Upsampler"
    pipeline_config = LiveUpsampleConfig


def main() -> int:
    return run_node(UpsampleNode)


if __name__ == "__main__":
    sys.exit(main())
