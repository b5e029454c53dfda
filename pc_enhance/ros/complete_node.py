"""The `complete_node` executable."""

import logging
import re
import sys
from typing import ClassVar

from pc_enhance.config import CompleteConfig, PipelineConfig
from pc_enhance.config.node import CompletingNodeConfig
from pc_enhance.ros.cloud_node import CloudNode
from pc_enhance.ros.executable import run_node
from pc_enhance.ros.gate import BoxUse


class CompleteNode(CloudNode):
    default_name = "complete"
    pipeline = "pc_enhance:Completer"
    pipeline_config: ClassVar[type[PipelineConfig]] = CompleteConfig
    node_config = CompletingNodeConfig
    has_object_ids = True
    use_of_topic: ClassVar[BoxUse] = BoxUse.VEHICLES

    def box_use(self) -> BoxUse:
        source, topic = self.parameters.settings(CompletingNodeConfig).box_source, "boxes"
        name = self.resolve_topic_name(topic)
        is_remapped = name != self.resolve_topic_name(topic, only_expand=True) or any(
            # A rule such as boxes:=/boxes changes no name, but says as much.
            re.search(r"(^|[:/])boxes:=", argument)
            for argument in sys.argv
        )
        from_topic = source == "topic" or (source == "auto" and is_remapped)
        text = f"Boxes come from {name if from_topic else 'the built-in proposer'}"
        self._log.write(logging.INFO, text)
        return self.use_of_topic if from_topic else BoxUse.NONE


def main() -> int:
    return run_node(CompleteNode)


if __name__ == "__main__":
    sys.exit(main())
