"""The `boxes` topic. Only the last tests need ROS."""

import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from pc_enhance.cloud import layout
from pc_enhance.ros.boxes import box_message_type, read_boxes


def test_detections_are_read_as_boxes():
    turn = Fields(x=0, y=0, z=math.sin(0.3), w=math.cos(0.3))
    centre = Fields(position=Fields(x=1, y=2, z=3), orientation=turn)
    sizes = [Fields(x=4, y=5, z=6), Fields(x=0, y=1, z=1)]
    boxes = read_boxes(
        Fields(
            header=Fields(frame_id="/lidar", stamp=Fields(sec=7, nanosec=500_000_000)),
            detections=[Fields(bbox=Fields(center=centre, size=size)) for size in sizes],
        )
    )
    np.testing.assert_allclose(boxes.array[0], [1, 2, 3, 4, 5, 6, 0.6])
    assert boxes.stamp == 7.5
    assert boxes.usable_in("lidar").tolist() == [True, False]
    assert not boxes.usable_in("map").any()


def box_message(stamp, frame="lidar"):
    """One 6 m cube on the x axis, 10 m out, in the type that the node subscribes to."""
    message = box_message_type()()
    if hasattr(message, "markers"):
        from visualization_msgs.msg import Marker

        cube = Marker(type=Marker.CUBE)
        message.markers = [
            Marker(action=Marker.DELETEALL),
            cube,
            Marker(type=Marker.TEXT_VIEW_FACING),
        ]
        header, pose, size = cube.header, cube.pose, cube.scale
    else:
        from vision_msgs.msg import Detection3D

        message.detections = [Detection3D()]
        box = message.detections[0].bbox
        header, pose, size = message.header, box.center, box.size
    header.frame_id, header.stamp.sec = frame, stamp
    pose.position.x, size.x, size.y, size.z = 10.0, 6.0, 6.0, 6.0
    return message


def test_boxes_limit_the_node_while_they_are_published(start, scan):
    if not box_message_type():
        pytest.skip("needs vision_msgs or visualization_msgs")
    session, points = start(box_wait=1.0), scan(512)
    session.until_enhanced(points)
    publisher = session.probe.node.create_publisher(box_message_type(), "boxes", 5)

    def new_points(frame):
        """The boxes come after their cloud, as a detector's do."""
        stamp = session.send(points)
        session.probe.spin(0.1)
        publisher.publish(box_message(stamp, frame))
        session.wait(lambda: stamp in session.outputs)
        return layout.view(session.outputs[stamp])[points.size :]

    # With a publisher and no boxes of its time, a cloud still comes out.
    session.stream_until(points, lambda generated: not generated.width)
    assert "no boxes on" in session.node.log
    session.wait(publisher.get_subscription_count)
    new = new_points("lidar")
    assert len(new) > 500 and new["x"].min() >= 7 and np.abs(new["y"]).max() <= 3
    assert not len(new_points("map"))
    session.wait(lambda: session.probe.status["boxes_skipped"] == "1")

    session.probe.node.destroy_publisher(publisher)
    session.stream_until(points, lambda generated: generated.width > points.size)
