import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from pc_enhance.cloud import layout
from pc_enhance.cloud.records import as_records, raw_bytes
from pc_enhance.ros.messages import message_like, to_message


@pytest.fixture
def reference():
    return pytest.importorskip("sensor_msgs_py.point_cloud2", reason="needs sensor_msgs_py")


def test_an_organized_cloud_survives_serialisation(scan):
    points = scan()
    back = layout.view(deserialize_message(serialize_message(to_message(points)), PointCloud2))
    assert (back.shape, back.dtype) == (points.shape, points.dtype)
    np.testing.assert_array_equal(raw_bytes(as_records(back)), raw_bytes(as_records(points)))


def test_a_kitti_array_becomes_xyzi():
    message = to_message(np.array([[1, 2, 3, 0.5], [np.nan, 0, 0, 0]], np.float32))
    assert [field.name for field in message.fields] == ["x", "y", "z", "intensity"]
    assert layout.view(message)[0].tolist() == (1, 2, 3, 0.5)
    assert not message.is_dense


def test_sensor_msgs_py_reads_what_is_written(reference, scan):
    records = as_records(scan())[:100]
    theirs = reference.read_points(message_like(to_message(scan()), records))
    assert theirs.tolist() == records.tolist()


def test_what_sensor_msgs_py_writes_is_read(reference):
    kinds = ["FLOAT32", "FLOAT32", "FLOAT64", "INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32"]
    fields = [
        PointField(name=name, offset=8 * index, datatype=getattr(PointField, kind), count=1)
        for index, (name, kind) in enumerate(zip("xyzabcdef", kinds, strict=True))
    ]
    rows = [(1.5, 2.5, 0.1, -128, 255, -32768, 65535, -(2**31), 2**32 - 1), tuple(range(9))]
    assert layout.view(reference.create_cloud(Header(), fields, rows)).tolist() == rows
