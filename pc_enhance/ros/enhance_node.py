"""The `enhance_node` executable, which densifies and completes."""

import sys

from pc_enhance.config import PipelineConfig
from pc_enhance.config.enhance import EnhanceConfig
from pc_enhance.ros.complete_node import CompleteNode
from pc_enhance.ros.executable import run_node
from pc_enhance.ros.gate import BoxUse


class EnhanceNode(CompleteNode):
    default_name = "enhance"
    pipeline = "pc_enhance.pipelines.enhancer:Enhancer"
    pipeline_config = EnhanceConfig
    use_of_topic = BoxUse.VEHICLES_IF_ANY

    def engines(self) -> list[PipelineConfig]:
        config = self.parameters.settings(EnhanceConfig)
        return [config.upsampling(), config.completing()]


def main() -> int:
    return run_node(EnhanceNode)


if __name__ == "__main__":
    sys.exit(main())
