import numpy as np
import pytest

from pc_enhance.cloud import autoware, layout
from pc_enhance.cloud.output_layout import XYZI, Converter, marked
from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import raw_bytes, with_generated
from pc_enhance.errors import CloudError

HERE = Pose.of(None)
STAMP = 1_700_000_000.25


def cloud(axis="f4", **fields):
    points = np.zeros(3, [(a, axis) for a in "xyz"] + [(n, v.dtype) for n, v in fields.items()])
    points["x"], points["y"], points["z"] = [3, 0, -1], [4, 2, -1], [0, 2, 0]
    for name, values in fields.items():
        points[name] = values
    return points


def convert(points, name="PointXYZIRCAEDT", sensor=HERE, **options):
    return Converter()(points, name, sensor, STAMP, **options)


def test_autowares_layouts_are_exact():
    names = [
        "x",
        "y",
        "z",
        "intensity",
        "return_type",
        "channel",
        "azimuth",
        "elevation",
        "distance",
        "time_stamp",
    ]
    offsets, types = [0, 4, 8, 12, 13, 14, 16, 20, 24, 28], [7, 7, 7, 2, 2, 4, 7, 7, 7, 6]
    fields = list(zip(names, offsets, types, [1] * 10, strict=True))
    for name, count, size in [("PointXYZIRC", 6, 16), ("PointXYZIRCAEDT", 10, 32)]:
        dtype = convert(cloud(">f8"), name).dtype
        assert (layout.describe(dtype), dtype.itemsize) == ((fields[:count], False), size)


def test_xyzi_keeps_the_intensity_as_it_is():
    points = convert(cloud(i=np.array([0, 300, 7], "u2")), "XYZI")
    assert points.dtype == XYZI and points.tolist() == [
        (3, 4, 0, 0),
        (0, 2, 2, 300),
        (-1, -1, 0, 7),
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"i": np.array([0, 0.2, 1], "f4")},
        {"intensity": np.array([np.nan, 51, 255], "f4")},
        {"intensity": np.array([0, 13107, 65535], "u2")},
        {"intensity": np.array([9, 900, 9000], "f4"), "reflectivity": np.array([0, 51, 255], "u2")},
    ],
)
def test_any_scale_of_intensity_fills_a_byte(fields):
    assert convert(cloud(**fields))["intensity"].tolist() == [0, 51, 255]


def test_a_dark_frame_keeps_the_scale_and_it_can_be_given():
    converter, dark = Converter(), cloud(i=np.array([0, 1, 1], "f4"))
    converter(cloud(i=np.array([0, 9, 200], "f4")), "PointXYZIRC", HERE)
    assert converter(dark, "PointXYZIRC", HERE)["intensity"].tolist() == [0, 1, 1]
    assert convert(dark, intensity_max=5)["intensity"].tolist() == [0, 51, 51]


@pytest.mark.parametrize(
    "fields",
    [
        {"t": np.array([0, 5e7, 1e8], "u4")},
        {"time": np.array([-0.01, 0.05, 0.1], "f4")},
        {"timestamp": STAMP + np.array([0, 0.05, 0.1])},
        {"timestamp": 1e9 * (STAMP + np.array([0, 0.05, 0.1]))},
        {"timestamp": 1234 + np.array([0, 0.05, 0.1])},
    ],
    ids=["ouster", "velodyne", "hesai", "livox", "the sensor's own clock"],
)
def test_any_drivers_time_becomes_nanoseconds_since_the_stamp(fields):
    points = convert(cloud(**fields, ring=np.array([5, 6, 7], "u2")))
    np.testing.assert_allclose(points["time_stamp"], [0, 5e7, 1e8], atol=1000)
    assert points["channel"].tolist() == [5, 6, 7]


def test_angles_and_distance_are_the_sensors():
    points = convert(cloud(), sensor=Pose.of([0, 0, 2, 0, 0, np.pi / 2]))
    assert [points[name][1] for name in autoware.POLAR] == pytest.approx([0, 0, 2], abs=1e-6)
    assert points["elevation"][0] == pytest.approx(np.arctan2(-2, 5))


@pytest.mark.parametrize("name", ["input", "PointXYZIRCAEDT"])
@pytest.mark.parametrize(
    "azimuth",
    [np.arctan2, lambda y, x: np.arctan2(x, y) % (2 * np.pi)],
    ids=["anticlockwise from x", "clockwise from y"],
)
def test_new_points_get_their_own_angles_in_the_drivers_convention(name, azimuth):
    scan = convert(cloud())
    scan["azimuth"] = azimuth(scan["y"], scan["x"])
    merged = with_generated(scan, np.array([[-6.0], [-8], [10]]), np.array([0]))
    autoware.correct_polar(merged, 3, HERE)
    points = convert(merged, name)
    assert points[:3].tobytes() == scan.tobytes()
    expected = [azimuth(-8, -6), np.pi / 4, 200**0.5]
    assert [points[field][3] for field in autoware.POLAR] == pytest.approx(expected, 1e-5)


def test_coordinates_that_do_not_fit_are_refused():
    points = cloud("f8")
    points["y"][1] = 1e300
    with pytest.raises(CloudError, match="'y' has values that XYZI cannot hold"):
        convert(points, "XYZI")


def test_the_mark_follows_every_byte_and_survives_a_second_node():
    points = cloud(">f4", ring=np.array([1, 2, 3], ">u2"))
    flagged = marked(points, 2)
    assert (flagged.itemsize, flagged["generated"].tolist()) == (20, [0, 0, 1])
    np.testing.assert_array_equal(raw_bytes(flagged)[:, :14], raw_bytes(points))
    again = with_generated(flagged, np.ones((3, 1)), np.array([0]))
    assert marked(again, 3)["generated"].tolist() == [0, 0, 1, 1]
