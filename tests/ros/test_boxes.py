"""The `boxes` topic, in each message type that is installed."""

import numpy as np
import pytest

from pc_enhance.cloud.boxes import MAX_BOXES
from pc_enhance.cloud.records import xyz_of
from pc_enhance.ros.boxes import named, read_boxes

KINDS = ["MarkerArray", "Detection3DArray", "DetectedObjects"]
COMPLETE = "pc_enhance.ros.complete_node:CompleteNode"
CAR, WALKER = [10, 2, -1, 4, 2, 1.5, 0.6], [5, -3, -1, 0.5, 0.5, 1.8, -2]


@pytest.mark.parametrize("kind", KINDS)
def test_each_type_gives_boxes_and_classes(box_message, kind):
    boxes = read_boxes(box_message(kind, 7, [CAR, WALKER], ["truck", "pedestrian"], "/map"))
    np.testing.assert_allclose(boxes.array, [CAR, WALKER])
    assert (boxes.frames, boxes.classes) == (["map"] * 2, ["truck", "pedestrian"])
    assert (boxes.ids.tolist(), boxes.stamp) == ([0, 1], 7)
    empty = read_boxes(box_message(kind, 8, []))
    assert (empty.array.shape, empty.stamp) == ((0, 7), 8)


def test_a_marker_has_its_own_id_and_a_namespace_that_may_be_its_class(box_message):
    message = box_message("MarkerArray", 1, [CAR] * 3, ["", "", "bus"])
    for marker, space, number in zip(
        message.markers[1:], ["Cyclist", "boxes", "car"], [9, 4, 70], strict=True
    ):
        marker.ns, marker.id = space, number
    boxes = read_boxes(message)
    assert (boxes.classes, boxes.ids.tolist()) == (["Cyclist", "", "bus"], [9, 4, 70])
    message.markers[1].id = 4
    assert read_boxes(message).ids.tolist() == [0, 1, 2]


def test_numbered_classes_are_named_or_unknown():
    assert named(["1", "7", "Car", ""], ["car", "bicycle"]) == ["bicycle", "", "Car", ""]


def test_too_many_boxes_are_refused_unread(box_message):
    message = box_message("MarkerArray", 1, [CAR])
    message.markers += message.markers[1:] * MAX_BOXES
    assert read_boxes(message).refusal == "there are 4,097 boxes; the limit is 4,096"


def test_boxes_limit_densifying_while_they_are_published(start, scan, box_message):
    def cube(stamp, frame="lidar"):
        return box_message("MarkerArray", stamp, [[10, 0, 0, 6, 6, 6, 0]], frame=frame)

    kind = type(cube(0))
    session, points = start(box_wait=1.0), scan(512)
    session.until_enhanced(points)
    publisher = session.publisher(kind, "boxes")

    def new_points(frame):
        """The boxes come after their cloud, as a detector's do."""
        stamp = session.send(points)
        session.probe.spin(0.1)
        publisher.publish(cube(stamp, frame))
        return session.new_points(stamp)

    # With a publisher and no boxes of its time, a cloud still comes out.
    assert not len(session.new_points(session.send(points)))
    session.logs("no boxes on")
    new = new_points("lidar")
    assert len(new) > 500 and new["x"].min() >= 7 and np.abs(new["y"]).max() <= 3
    assert not len(new_points("map"))
    session.wait(lambda: session.probe.status["boxes_skipped"] == "1")

    session.probe.node.destroy_publisher(publisher)
    session.stream_until(points, lambda generated: generated.width > points.size)


@pytest.mark.parametrize("kind", KINDS)
def test_completing_takes_the_publishers_type_and_never_changes_source(
    running, scan, box_message, kind
):
    def boxes(stamp):
        flat = [0, 0, 0, 4, 0, 1, 0]
        return box_message(kind, stamp, [WALKER, flat, CAR], ["pedestrian", "car", "car"])

    message_type = type(boxes(0))
    session = running(COMPLETE, box_source="topic", box_wait=0.5)
    assert not len(session.new_points(session.stamp))
    publisher = session.publisher(message_type, "boxes")
    # A slow detector: the next cloud comes before the boxes of this one.
    stamps = [session.send(scan(4)) for _ in range(2)]
    session.probe.spin(0.05)
    for stamp in stamps:
        publisher.publish(boxes(stamp))
    for stamp in stamps:
        new = session.new_points(stamp)
        assert (xyz_of(new).tolist(), new["object_id"].tolist()) == ([CAR[:3]], [2])
    session.wait(lambda: stamp in session.outputs)
    assert session.outputs[stamp].point_step == scan().itemsize

    session.probe.node.destroy_publisher(publisher)
    session.probe.spin(0.3)
    assert not len(session.new_points(session.send(scan(4))))
    session.reports(boxes_skipped=2, frames_enhanced=2)


def test_the_proposer_stays_when_boxes_turn_up(running, scan, box_message):
    message = box_message("MarkerArray", 0, [CAR])
    session = running(COMPLETE)
    session.probe.node.create_publisher(type(message), "boxes", 10).publish(message)
    session.wait(lambda: "set box_source to topic" in session.node.log)
    assert len(session.new_points(session.send(scan(4)))) == scan(4).size
