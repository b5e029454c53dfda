"""A node's two cloud topics."""

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2

from pc_enhance.cloud.boxes import NO_BOX
from pc_enhance.cloud.output_layout import OBJECT_ID, Converter, marked, with_field
from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import measured
from pc_enhance.config import NodeConfig
from pc_enhance.ros.boxes import seconds
from pc_enhance.ros.job import Job
from pc_enhance.ros.messages import message_like

DEPTH = 5


class Outputs:
    def __init__(self, node: Node, reliability: str, with_ids: bool) -> None:
        qos = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy[reliability.upper()])
        self._all = node.create_publisher(PointCloud2, "output", qos)
        self._generated = node.create_publisher(PointCloud2, "output/generated", qos)
        self._with_ids, self._convert = with_ids, Converter()
        self.name = self._all.topic_name

    @property
    def are_wanted(self) -> bool:
        return any(topic.get_subscription_count() for topic in (self._all, self._generated))

    def publish(self, job: Job, config: NodeConfig, sensor: Pose) -> tuple[int, int]:
        """Returns the numbers of measured and of new points."""
        records = job.points if job.done else measured(job.points)
        n_measured = job.done.n_measured if job.done else len(records)
        stamp = seconds(job.message.header)
        records = self._convert(records, config.output_layout, sensor, stamp, config.intensity_max)
        if config.mark_generated:
            records = marked(records, n_measured)
        converted = config.output_layout != "input"
        if self._all.get_subscription_count():
            self._all.publish(message_like(job.message, records, converted))
        if self._generated.get_subscription_count():
            new = records[n_measured:]
            if self._with_ids:
                new = with_field(new, OBJECT_ID, "i4")
            if self._with_ids and len(new):
                new[OBJECT_ID].T[...] = _object_ids(job)
            self._generated.publish(message_like(job.message, new, converted))
        return n_measured, len(records) - n_measured


def _object_ids(job: Job) -> np.ndarray:
    if not job.done or (boxes := job.done.object_id) is None:
        return np.array(NO_BOX)
    return boxes if job.box_ids is None else np.where(boxes == NO_BOX, NO_BOX, job.box_ids[boxes])
