"""The change from a best-effort subscription to a reliable one, in orders that DDS seldom gives."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

qos = pytest.importorskip("rclpy.qos", reason="needs ROS 2, or the `ros` extra")


@pytest.mark.parametrize(
    ("by_old", "by_new", "heard"),
    [
        ([1, 2, 3], [2, 3, 4], [1, 2, 3, 4]),
        ([1], [2, 1, 2], [1, 2, 1, 2]),
        ([1, 2], [1, 2, 1, 2], [1, 2, 1, 2]),
        ([0, 0], [0, 0], [0, 0, 0, 0]),
    ],
    ids=["copies", "a bag loops", "copies, then it loops", "no stamps"],
)
def test_only_copies_are_dropped(by_old, by_new, heard):
    from sensor_msgs.msg import PointCloud2

    from pc_enhance.ros.subscription import MatchingSubscription

    def deliver(stamps):
        callback = node.create_subscription.call_args.args[2]
        for stamp in stamps:
            message = PointCloud2()
            message.header.stamp.sec = stamp
            callback(message)

    node, messages = Mock(), []
    node.get_publishers_info_by_topic.return_value = []
    subscription = MatchingSubscription(node, {"cloud": PointCloud2}, "input", messages.append, 4)
    deliver(by_old)
    reliable = SimpleNamespace(topic_type="cloud", qos_profile=qos.QoSProfile(depth=1))
    node.get_publishers_info_by_topic.return_value = [reliable]
    subscription.follow_publishers()
    deliver(by_new)
    assert node.create_subscription.call_count == 2
    assert [message.header.stamp.sec for message in messages] == heard
