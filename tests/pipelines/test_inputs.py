"""Whatever a driver sends, from the message's bytes to the result's."""

import tarfile
from types import SimpleNamespace

import numpy as np
import pytest

from pc_enhance import Upsampler
from pc_enhance.cloud import layout
from pc_enhance.cloud.autoware import POLAR, XYZIRCAEDT, has_polar
from pc_enhance.cloud.records import MAX_POINTS, measured, raw_bytes, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.simulation.room import POLE, distance_to_room, room_scan

AUTOWARE = "intensity:u1@12 return_type:u1@13 channel:u2@14"
#: point_step, and the fields after x, y and z.
DRIVERS = {
    "ouster": (
        48,
        "intensity:f4@16 t:u4@20 reflectivity:u2@24 ring:u2@26 ambient:u2@28 range:u4@32",
    ),
    "velodyne": (22, "intensity:f4@12 ring:u2@16 time:f4@18"),
    "older velodyne": (32, "intensity:f4@16 ring:u2@20"),
    "livox": (26, "intensity:f4@12 tag:u1@16 line:u1@17 timestamp:f8@18"),
    "hesai": (26, "intensity:f4@12 ring:u2@16 timestamp:f8@18"),
    "realsense": (20, "rgb:f4@16"),
    "untextured realsense": (16, ""),
    "zed": (16, "rgb:f4@12"),
    "kitti2bag": (16, "i:f4@12"),
    "PointXYZIRC": (16, AUTOWARE),
    "PointXYZIRCAEDT": (
        32,
        f"{AUTOWARE} azimuth:f4@16 elevation:f4@20 distance:f4@24 time_stamp:u4@28",
    ),
}
SCAN = room_scan(12, 300)


def driver_layout(name):
    size, text = DRIVERS[name]
    fields = [f.replace("@", ":").split(":") for f in f"x:f4@0 y:f4@4 z:f4@8 {text}".split()]
    names, formats, offsets = zip(*fields, strict=True)
    return np.dtype(
        {"names": names, "formats": formats, "offsets": [*map(int, offsets)], "itemsize": size}
    )


def random_layout(rng):
    others = ["intensity", "Reflectivity", "ring", "t", "time", "timestamp", "label", "rgb"]
    names = rng.permutation([*"xyz", *rng.choice(others, rng.integers(7), replace=False)]).tolist()
    order, types = rng.choice([*"<>"]), ["u1", "i2", "u2", "u4", "i8", "f4", "f8", "3f4"]
    formats = [
        np.dtype(order + rng.choice(["f4", "f8"] if n in [*"xyz"] else types)) for n in names
    ]
    ends = np.cumsum([field.itemsize + rng.integers(4) for field in formats])
    offsets = [int(end - field.itemsize) for end, field in zip(ends, formats, strict=True)]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": ends[-1] + 1}
    )


def sent(dtype, xyz, rng, height):
    """As read from a message, with random bytes in every other field, and some lost returns."""
    data = rng.integers(0, 256, (len(xyz), dtype.itemsize), np.uint8)
    points, lost = data.reshape(-1).view(dtype), rng.random(len(xyz)) < 0.03
    points["x"], points["y"], points["z"] = np.where(lost, rng.choice([0, np.nan, -np.inf]), xyz.T)
    rows = np.pad(data.reshape(height, -1), [(0, 0), (0, rng.integers(5))])
    fields, is_bigendian = layout.describe(dtype)
    message = SimpleNamespace(
        height=height,
        width=len(xyz) // height,
        fields=[SimpleNamespace(count=f.length, **f._asdict()) for f in fields],
        is_bigendian=is_bigendian,
        point_step=dtype.itemsize,
        row_step=rows.shape[1],
        data=rows.tobytes(),
    )
    return layout.view(message)


def assert_kept_and_inherited(points, result):
    given, output = raw_bytes(measured(points)), raw_bytes(result.points)
    assert result.points.dtype == points.dtype
    assert np.array_equal(output[: result.n_measured], given)
    assert np.isfinite(xyz_of(result.points)).all()
    is_other = np.ones(points.dtype.itemsize, bool)
    own = [*"xyz", *(POLAR if has_polar(points) else ())]
    for field, offset in (points.dtype.fields[name] for name in own):
        is_other[offset : offset + field.itemsize] = False
    assert np.array_equal(output[len(given) :, is_other], given[result.source_index][:, is_other])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [*DRIVERS, *range(20)])
def test_a_scan_in_any_layout(upsampler, kind):
    rng = np.random.default_rng(0 if kind in DRIVERS else kind)
    dtype = driver_layout(kind) if kind in DRIVERS else random_layout(rng)
    points = sent(dtype, xyz_of(SCAN), rng, rng.choice([1, 300]))
    result = upsampler.run(points)
    assert_kept_and_inherited(points, result)
    assert result.model == "lidar" and len(result.generated) > 1.5 * len(SCAN)
    assert np.mean(distance_to_room(xyz_of(result.generated)) < 0.1) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["livox", "realsense", "zed", *range(5)])
def test_a_surface_in_any_layout(upsampler, sphere, kind):
    rng = np.random.default_rng(0 if kind in DRIVERS else kind)
    dtype = driver_layout(kind) if kind in DRIVERS else random_layout(rng)
    points = sent(dtype, np.add(sphere(500), (0, 0, 3)), rng, 1)
    result = Upsampler("surface").run(points) if "ring" in dtype.names else upsampler.run(points)
    assert_kept_and_inherited(points, result)
    assert (result.model, len(result.points)) == ("surface", 4 * result.n_measured)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_no_geometry_loses_a_point_or_gives_a_nan(upsampler, seed):
    rng = np.random.default_rng(seed)
    count = rng.choice([0, 1, 5, 64, 70, 900, len(SCAN)])
    xyz = rng.normal(size=(count, 3)) if seed % 2 else xyz_of(SCAN)[:count].astype(float)
    xyz *= 10.0 ** rng.choice([0, 0, 0, -30, -3, 3, 30], 1 if seed % 3 else 3)
    xyz += rng.choice([0, 0, 1e3, 1e7]) * rng.normal(size=3)
    xyz[rng.random(count) < rng.choice([0, 0.01, 0.5, 0.99])] = rng.choice([1, 3e38])
    points = np.rec.fromarrays(xyz.T.astype(rng.choice(["f4", "f8"])), names=[*"xyz"]).view(
        np.ndarray
    )
    result = upsampler.run(points, deadline_ms=rng.choice([1e6, np.inf]))
    assert_kept_and_inherited(points, result)
    assert (result.model is None) != (result.reason is None)


@pytest.mark.parametrize("origin", [(0,) * 6, (1.2, 0, 1.8, 0, 0.1, 2)])
def test_new_points_have_their_own_bearing_and_distance(upsampler, moved, origin):
    def polar(xyz):
        x, y, z = xyz.T
        return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)), np.linalg.norm(xyz, axis=1)

    points = np.zeros(len(SCAN), XYZIRCAEDT)
    points["x"], points["y"], points["z"] = moved(xyz_of(SCAN), origin).T
    points["azimuth"], points["elevation"], points["distance"] = polar(xyz_of(SCAN))
    new = upsampler.run(points).generated
    assert 2 * len(SCAN) < len(new)
    for name, true in zip(POLAR, polar(moved(xyz_of(new), origin, back=True)), strict=True):
        assert np.abs(new[name] - true).max() < 0.005


def test_nothing_grows_along_a_sensors_stray_trails(upsampler, room):
    beside_pole = np.abs(np.arctan2(room[:, 1], room[:, 0]) - np.arctan2(POLE[1], POLE[0]) - 0.028)
    trail = (beside_pole < 0.0035) & (room[:, 2] > 0)
    room[trail, :3] *= np.resize([0.5, 0.8, 0.4, 0.9, 0.6], (trail.sum(), 1))
    assert trail.sum() >= 8
    assert distance_to_room(upsampler.run(room).generated[:, :3]).max() < 0.5


def test_a_radar_with_elevation_is_known_by_its_fields(upsampler):
    columns = np.random.default_rng(0).uniform((1, -30, -2, 0), (90, 30, 4, 20), (800, 4))
    result = upsampler.run(np.rec.fromarrays(columns.T, names=[*"xyz", "RCS"]))
    assert "radar" in result.reason and len(result.points) == 800


@pytest.mark.parametrize("shape", [(MAX_POINTS + 1,), (10**6, 10**6)])
def test_too_many_points_are_refused_before_any_is_read(upsampler, shape):
    for point in (np.ones(3), SCAN[0]):
        with pytest.raises(CloudError, match="the limit is 4,000,000"):
            upsampler(np.broadcast_to(point, (*shape, *point.shape)))


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("ros1/moveit_rgbd.bag", {"surface"}),
        ("ros1/sick_lms1xx_radar.bag", {None}),
        ("ros1/swri_xyzir.bag", {"lidar"}),
        ("ros1_mcap/ouster_os1.mcap", {"lidar"}),
        ("ros2/d435_probably_simulated_mcap.tar.xz", {"surface"}),
        ("ros2_cdr/cloudini_pointcloud2.cdr", {"lidar"}),
    ],
)
def test_real_messages_get_their_model(data_dir, tmp_path, name, models):
    pytest.importorskip("rosbags")
    upsampler, found = Upsampler(budget=900), set()
    for points in first_clouds(data_dir / "bags" / name, tmp_path):
        result = upsampler.run(points)
        assert_kept_and_inherited(points, result)
        found.add(result.model)
    assert found == models


def first_clouds(path, scratch):
    from pc_enhance.io.bags.clouds import CLOUD_TYPE, decode_cloud
    from pc_enhance.io.bags.reader import Bag

    if path.suffix == ".cdr":
        yield layout.view(decode_cloud(path.read_bytes()))
        return
    if path.suffix == ".xz":
        with tarfile.open(path) as archive:
            member = next(member for member in archive if member.name.endswith(".mcap"))
            path = scratch / "bag.mcap"
            path.write_bytes(archive.extractfile(member).read())
    with Bag(path) as bag:
        for topic in (t.name for t in bag.topics.values() if t.type == CLOUD_TYPE and t.size):
            yield layout.view(decode_cloud(next(bag.messages([topic])).data))
