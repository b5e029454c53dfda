"""Seeded properties over drivers' layouts and damaged messages, from input to both outputs."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField

from pc_enhance.cloud import layout
from pc_enhance.cloud.output_layout import LAYOUTS
from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import measured, with_generated, xyz_of
from pc_enhance.config import NodeConfig
from pc_enhance.errors import CloudError
from pc_enhance.ros.harness.odd_clouds import odd
from pc_enhance.ros.job import Job
from pc_enhance.ros.outputs import Outputs
from pc_enhance.ros.worker.protocol import Done
from pc_enhance.simulation.room import room_scan


def published(message, **parameters):
    """Both outputs, off the wire, when the first two measured points are copied as new ones."""
    sent = []
    topic = SimpleNamespace(topic_name="", get_subscription_count=lambda: 1, publish=sent.append)
    outputs = Outputs(SimpleNamespace(create_publisher=lambda *_: topic), "reliable", with_ids=True)
    records = measured(layout.view(message))
    points = with_generated(records, xyz_of(records[:2]).T, np.arange(len(records[:2])))
    job = Job(message, points, 0, done=Done(len(points), len(records), "", None, 0, None, ()))
    outputs.publish(Job(message, layout.view(message), 0), NodeConfig(**parameters), Pose.of(None))
    assert [cloud.width for cloud in sent] == [len(records), 0]
    sent.clear()
    outputs.publish(job, NodeConfig(**parameters), Pose.of(None))
    return records, *(deserialize_message(serialize_message(m), PointCloud2) for m in sent)


def check_conversion(message, name, mark):
    try:
        records, output, new = published(message, output_layout=name, mark_generated=mark)
    except CloudError as error:
        assert "cannot hold" in str(error) and name != "input"
        return
    points = layout.view(output)
    assert len(points) == len(records) + new.width and new.width == min(len(records), 2)
    kind = points.dtype["x"]
    np.testing.assert_array_equal(points["x"][: len(records)], records["x"].astype(kind))
    assert "object_id" in layout.view(new).dtype.names
    if mark:
        assert points["generated"][len(records) :].all()
    elif name != "input":
        assert points.dtype == LAYOUTS[name] and len(output.fields) == len(points.dtype)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_odd_message_keeps_its_measured_points_or_is_refused():
    rng, scan = np.random.default_rng(0), room_scan(columns=12)
    for _ in range(300):
        message, expected, label = odd(scan, rng)
        if expected is None:
            with pytest.raises(CloudError):
                layout.view(message)
            continue
        _, output, _ = published(message)
        assert bytes(output.data).startswith(expected), label
        assert (output.fields, output.point_step) == (message.fields, message.point_step), label
        check_conversion(message, str(rng.choice(["input", *LAYOUTS])), bool(rng.integers(2)))


NAMES = "x intensity reflectivity ring line return_type t timestamp azimuth elevation distance"
SIZES = st.integers(0, 40) | st.sampled_from([2**31, 2**32 - 1])
FIELDS = st.builds(
    PointField,
    name=st.sampled_from([*NAMES.split(), "generated", "object_id", ""]),
    offset=st.integers(12, 40),
    datatype=st.sampled_from([0, 1, 2, 4, 6, 7, 7, 8, 9, 11, 200]),
    count=st.sampled_from([0, 1, 1, 1, 2, 2**32 - 1]),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.data())
def test_any_header_is_published_or_refused_with_a_cause(data):
    axes = [
        PointField(name=axis, offset=4 * i, datatype=7, count=1) for i, axis in enumerate("xyz")
    ]
    message = PointCloud2(
        fields=axes + data.draw(st.lists(FIELDS, max_size=8)),
        is_bigendian=data.draw(st.booleans()),
        height=2,
        width=5,
        point_step=data.draw(st.sampled_from([21, 48])),
    )
    message.data.frombytes(np.random.default_rng(0).bytes(10 * message.point_step))
    if name := data.draw(st.sampled_from(["", "", "height", "width", "point_step", "row_step"])):
        setattr(message, name, data.draw(SIZES))
    try:
        layout.view(message)
    except CloudError:
        return
    check_conversion(
        message, data.draw(st.sampled_from(["input", *LAYOUTS])), data.draw(st.booleans())
    )
