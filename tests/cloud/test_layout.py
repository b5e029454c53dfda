from types import SimpleNamespace

import numpy as np
import pytest

from pc_enhance.cloud import layout
from pc_enhance.cloud.records import as_records, measured, raw_bytes
from pc_enhance.errors import CloudError

U1, U2, U4, F4, F8 = 2, 4, 6, 7, 8
XYZ = [("x", 0, F4), ("y", 4, F4), ("z", 8, F4)]
#: point_step, and each field's name, offset, datatype and count.
LAYOUTS = {
    "ouster": (48, [*XYZ, ("intensity", 16, F4), ("t", 20, U4), ("ring", 26, U2)]),
    "velodyne": (22, [*XYZ, ("intensity", 12, F4), ("ring", 16, U2), ("time", 18, F4)]),
    "livox": (26, [*XYZ, ("intensity", 12, F4), ("line", 17, U1), ("timestamp", 18, F8)]),
    "realsense": (20, [*XYZ, ("rgb", 16, F4)]),
    "autoware": (16, [*XYZ, ("intensity", 12, U1), ("return_type", 13, U1), ("channel", 14, U2)]),
    "any order": (17, [("z", 13, F4), ("label", 0, U1), ("x", 5, F4), ("y", 1, F4)]),
    "float64": (24, [("x", 0, F8), ("y", 8, F8), ("z", 16, F8)]),
    "count above one": (24, [*XYZ, ("normal", 12, F4, 3)]),
    "count of zero": (12, [(*field, 0) for field in XYZ]),
    "64-bit integers": (20, [*XYZ, ("t", 12, 10)]),
    "unknown datatype": (16, [*XYZ, ("odd", 12, 99)]),
    "PCL's padding": (20, [*XYZ, ("_", 12, U1, 4), ("_", 16, U1, 4)]),
    "overlapping": (16, [*XYZ, ("rgb", 12, F4), ("rgba", 12, U4)]),
    "field past the end": (14, [*XYZ, ("intensity", 12, F4)]),
}


def field(name, offset, datatype, count=1):
    return SimpleNamespace(name=name, offset=offset, datatype=datatype, count=count)


def cloud(name="velodyne", height=1, width=6, big_endian=False, row_padding=0):
    """A message of random bytes around known coordinates; those; and each point's bytes."""
    point_step, fields = LAYOUTS[name]
    rng = np.random.default_rng(0)
    xyz = rng.normal(size=(height * width, 3)).astype(np.float32)
    points = rng.integers(0, 256, (height * width, point_step), np.uint8)
    for axis, offset, datatype, *_ in fields:
        if axis in ("x", "y", "z"):
            code = (">" if big_endian else "<") + ("f4" if datatype == F4 else "f8")
            column = xyz[:, ["xyz".index(axis)]].astype(code).view(np.uint8)
            points[:, offset : offset + column.shape[1]] = column
    rows = np.pad(points.reshape(height, width * point_step), [(0, 0), (0, row_padding)])
    message = SimpleNamespace(
        height=height,
        width=width,
        fields=[field(*entry) for entry in fields],
        is_bigendian=big_endian,
        point_step=point_step,
        row_step=rows.shape[1],
        data=bytearray(rows.tobytes()),
    )
    return message, xyz, points


def assert_reads(message, xyz, points):
    records = as_records(layout.view(message))
    np.testing.assert_array_equal(np.column_stack([records[axis] for axis in "xyz"]), xyz)
    np.testing.assert_array_equal(raw_bytes(records), points)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize(("height", "row_padding"), [(1, 0), (1, 3), (4, 0), (4, 7)])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_byte_of_every_point_is_read(name, height, row_padding, big_endian):
    message, xyz, points = cloud(name, height, 6, big_endian, row_padding)
    before = bytes(message.data)
    assert_reads(message, xyz, points)
    assert layout.view(message).shape == ((6,) if height == 1 else (4, 6))
    assert message.data == before


def test_the_view_shares_memory_but_cannot_alter_it():
    message, *_ = cloud(height=4, row_padding=2)
    points = layout.view(message)
    assert np.shares_memory(points["x"], np.frombuffer(message.data, np.uint8))
    with pytest.raises(ValueError, match="read-only"):
        points["x"] = 0


def test_a_bag_readers_array_serves_as_data():
    message, xyz, points = cloud()
    message.data = np.frombuffer(bytes(message.data), np.uint8)
    assert_reads(message, xyz, points)


@pytest.mark.parametrize("height", [1, 4])
@pytest.mark.parametrize("row_step", [0, 6, 22, 4 * 6 * 22, 2**32 - 1])
def test_a_wrong_row_step_gives_way_to_the_size_of_the_data(height, row_step):
    message, xyz, points = cloud(height=height)
    message.row_step = row_step
    assert layout.row_stride(message) == 6 * 22
    assert_reads(message, xyz, points)


def test_the_last_row_may_lack_its_padding():
    message, xyz, points = cloud(height=4, row_padding=8)
    del message.data[-8:]
    assert_reads(message, xyz, points)


def test_padding_is_not_guessed():
    message, *_ = cloud(height=4, row_padding=8)
    message.row_step = 0
    with pytest.raises(CloudError, match="row_step 0 does not fit"):
        layout.view(message)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"data": bytes(6 * 22 - 1)}, "too short: 131 bytes"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "too short"),
        ({"fields": []}, "no field 'x'"),
        ({"fields": [field(*entry) for entry in XYZ[:2]]}, "no field 'z'"),
        ({"fields": [field("x", 0, U2)]}, "'x' must be one float"),
        ({"fields": [field("x", 0, F4, 2)]}, "'x' must be one float"),
        ({"point_step": 0}, "within point_step 0"),
        ({"point_step": 2**32 - 1}, "too large"),
        ({"point_step": 2**32 - 1, "fields": [field("x", 0, U1, 2**31)]}, "too large"),
    ],
)
def test_damage_is_named(damage, cause):
    message, *_ = cloud()
    vars(message).update(damage)
    with pytest.raises(CloudError, match=cause):
        layout.view(message)


@pytest.mark.parametrize(("height", "width"), [(0, 0), (1, 0), (0, 5), (16, 0)])
def test_an_empty_cloud_keeps_its_layout(height, width):
    points = layout.view(cloud("ouster", height, width)[0])
    assert points.shape == (0,)
    assert points.dtype == layout.view(cloud("ouster")[0]).dtype


def test_a_colour_whose_bits_spell_nan_is_kept():
    message, _, points = cloud("realsense")
    points[:, 16:20] = [0x01, 0x00, 0x80, 0x7F]
    message.data = points.tobytes()
    np.testing.assert_array_equal(raw_bytes(measured(layout.view(message))), points)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("name", ["ouster", "any order", "count above one", "64-bit integers"])
def test_describing_a_dtype_gives_the_fields_back(name, big_endian):
    message, *_ = cloud(name, big_endian=big_endian)
    fields, is_bigendian = layout.describe(layout.point_dtype(message))
    assert [field(*entry) for entry in fields] == message.fields
    assert is_bigendian == big_endian


@pytest.mark.parametrize(("extra", "cause"), [("<f2", "cannot hold"), (">u2", "byte order")])
def test_a_dtype_that_no_message_can_hold_is_refused(extra, cause):
    with pytest.raises(CloudError, match=cause):
        layout.describe(np.dtype([("x", "<f4"), ("extra", extra)]))


@pytest.mark.parametrize("columns", [3, 4, 5])
def test_a_float_arrays_columns_get_names(columns):
    points = np.arange(2 * columns, dtype=np.float32).reshape(2, columns)
    records = layout.structured(points)
    assert records.dtype.names == ("x", "y", "z", "intensity", "column_4")[:columns]
    assert records.tolist() == list(map(tuple, points))
