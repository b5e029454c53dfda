import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from pc_enhance.cli.main import build_parser
from pc_enhance.cli.options import settings_from
from pc_enhance.cloud.layout import view
from pc_enhance.cloud.records import xyz_of
from pc_enhance.config import CompleteConfig
from pc_enhance.io.bags.model import Message
from pc_enhance.io.bags.reader import Bag
from pc_enhance.io.bags.writer import write_bag
from pc_enhance.io.files import read_points
from pc_enhance.pipelines.thinning import thin_to
from pc_enhance.ros.boxes import read_boxes
from pc_enhance.simulation.room import room_scan

#: A camera 1 m ahead of the LiDAR, and an IMU 2 m behind it.
TO_CAMERA, FROM_IMU = "0 -1 0 0 0 0 -1 0 1 0 0 -1", "1 0 0 -2 0 1 0 0 0 0 1 0"
P2, LEVEL = "P2: 700 0 600 0 0 700 170 0 0 0 1 0", "1 0 0 0 1 0 0 0 1"
#: On the ground 1.7 m below, 10 m ahead of the camera and 3 m to its right, facing left.
CAR = f"Car 0 0 0 0 0 9 9 1.5 1.8 4 3 1.7 10 {np.pi}"
IGNORED = "DontCare -1 -1 -10 1 2 3 4 -1 -1 -1 -1000 -1000 -1000 -10"
BOX = [11, -3, -0.95, 4, 1.8, 1.5, np.pi / 2]
#: A ten-thousandth of a degree north is 11.1 m.
OXTS = [f"{49 + n * 1e-4} 8 100 0 0 {np.pi / 2}" + " 0" * 24 for n in range(3)]


def write(root, files):
    for name, lines in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("\n".join(lines) + "\n")


def pose_of(message):
    (stamped,) = message.transforms
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    pose[:3, 3] = shift.x, shift.y, shift.z
    return pose


@pytest.fixture
def converted(tmp_path, command, messages):
    def convert(bag="bag"):
        assert command("convert", tmp_path / "kitti", tmp_path / "bag") == 0
        found = messages(tmp_path / bag)
        for number, (time, cloud) in enumerate(found["/points"]):
            assert cloud.header.stamp.sec * 10**9 + cloud.header.stamp.nanosec == time
            assert view(cloud).tolist() == [(number + 1,) * 4] * 5
        return found

    return convert


@pytest.fixture
def labelled(tmp_path, scans):
    scans(2, "kitti/training/velodyne")
    calibration = [P2, f"R0_rect: {LEVEL}", f"Tr_velo_to_cam: {TO_CAMERA}"]
    files = {"label_2/000000.txt": [CAR, IGNORED], "label_2/000001.txt": [IGNORED]}
    write(tmp_path / "kitti/training", files | {f"calib/00000{n}.txt": calibration for n in (0, 1)})
    return tmp_path / "kitti/training"


def test_the_launch_file_finds_inputs_with_numpy_alone():
    code = "import sys, pc_enhance.io.inputs; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in modules and not {"pydantic", "rosbags", "scipy", "torch"} & set(modules)


def test_object_folder(labelled, converted):
    found = converted()
    first, second = (read_boxes(message) for _, message in found["/boxes"])
    assert first.array.tolist() == [pytest.approx(BOX)] and first.classes == ["Car"]
    assert len(second.array) == 0 and second.stamp - first.stamp == pytest.approx(0.1)


def test_tracking_folder_gives_a_bag_for_each_sequence(tmp_path, scans, converted):
    scans(3, "kitti/velodyne/0001"), scans(1, "kitti/velodyne/0002")
    calibration = [P2, f"R_rect {LEVEL}", f"Tr_velo_cam {TO_CAMERA}", f"Tr_imu_velo {FROM_IMU}"]
    labels = [f"0 -1 {IGNORED}", f"2 5 {CAR}"]
    write(tmp_path / "kitti", {"calib/0001.txt": calibration, "label_02/0001.txt": labels})
    write(tmp_path / "kitti", {"oxts/0001.txt": OXTS})
    found = converted("bag/0001")
    boxes = [read_boxes(message).array.tolist() for _, message in found["/boxes"]]
    assert boxes == [[], [], [pytest.approx(BOX)]]
    lidar = pose_of(found["/tf"][2][1]) @ pose_of(found["/tf_static"][0][1])
    assert lidar[:3, 3] == pytest.approx([0, 24.26, 0], abs=0.01)
    assert converted("bag/0002").keys() == {"/points", "/tf_static"}


def test_odometry_folder(tmp_path, scans, converted):
    scans(2, "kitti/sequences/00/velodyne")
    files = {"times.txt": ["0.0e+00", "1.04e-01"], "calib.txt": [P2, f"Tr: {TO_CAMERA}"]}
    write(tmp_path / "kitti/sequences/00", files)
    write(tmp_path, {"kitti/poses/00.txt": [f"1 0 0 0 0 1 0 0 0 0 1 {z}" for z in (0, 5)]})
    (start, _), (end, moved) = converted()["/tf"]
    assert end - start == 104_000_000 and pose_of(moved)[:3, 3] == pytest.approx([5, 0, 0])


def test_raw_folder_with_a_missing_scan(tmp_path, scans, converted):
    folder = scans(2, "kitti/drive/velodyne_points/data", digits=10)
    (folder / "0000000001.bin").rename(folder / "0000000002.bin")
    times = [f"2011-09-26 13:10:51.{n}00000001" for n in range(4)]
    pose = "<item><tx>11</tx><ty>-3</ty><tz>-1.7</tz><rz>1.5707963</rz></item>"
    car = "<objectType>Van</objectType><h>1.5</h><w>1.8</w><l>4</l><first_frame>2</first_frame>"
    tracklets = f"<root><tracklets><item>{car}<poses>{pose}</poses></item></tracklets></root>"
    files = {f"oxts/data/{n:010}.txt": [OXTS[n]] for n in range(3)}
    files["oxts/timestamps.txt"] = [times[0], "2011-09-26 13:10:51.4", "2011-09-26 13:10:51.8"]
    files["velodyne_points/timestamps.txt"] = [times[0], "", times[2]]
    write(tmp_path / "kitti/drive", files | {"tracklet_labels.xml": [tracklets]})
    write(tmp_path, {"kitti/calib_imu_to_velo.txt": ["time: May", f"R: {LEVEL}", "T: -2 0 0"]})
    found = converted()
    assert [time for time, _ in found["/points"]] == [1317042651_000000001, 1317042651_200000001]
    assert pose_of(found["/tf"][1][1])[:3, 3] == pytest.approx([0, 5.57, 0], abs=0.01)
    assert pose_of(found["/tf_static"][0][1])[0, 3] == 2
    assert read_boxes(found["/boxes"][1][1]).array.tolist() == [pytest.approx(BOX)]


def test_real_poses_align_scans_a_second_apart(tmp_path, command, messages, data_dir):
    assert command("convert", data_dir / "kitti/raw", tmp_path / "bag", "--beams", 32) == 0
    found = messages(tmp_path / "bag")
    in_map = []
    for number in (0, 10):
        pose = pose_of(found["/tf"][number][1]) @ pose_of(found["/tf_static"][0][1])
        xyz = xyz_of(view(found["/points"][number][1]))
        in_map.append(xyz[xyz[:, 2] > -1] @ pose[:3, :3].T + pose[:3, 3])
    assert np.median(KDTree(in_map[0]).query(in_map[1][::10])[0]) < 0.25


def test_thinning_in_kittis_order_and_in_any_other(sphere):
    azimuth, slope = np.meshgrid(np.linspace(0.01, 6.27, 200), np.linspace(0.05, -0.45, 64))
    beams = 10 * np.stack([np.cos(azimuth), np.sin(azimuth), slope], -1)
    assert np.array_equal(thin_to(beams.reshape(-1, 3), 16), beams[::4].reshape(-1, 3))
    shuffled = np.random.default_rng(0).permutation(room_scan(32, 400).reshape(-1))
    shuffled["ring"] = shuffled["ring"] * 5 % 32
    by_rings, by_geometry = thin_to(shuffled, 16), thin_to(xyz_of(shuffled), 16)
    assert len(set(by_rings["ring"])) == 16 and np.array_equal(xyz_of(by_rings), by_geometry)
    assert thin_to(sphere(), 16) is None


@pytest.fixture
def given(monkeypatch):
    """The boxes and classes that reach the real Completer."""
    from pc_enhance import Completer

    calls, run = [], Completer.run

    def spy(self, points, boxes=None, classes=None):
        calls.append(None if boxes is None else (boxes.tolist(), classes))
        return run(self, points, boxes=boxes, classes=classes)

    monkeypatch.setattr(Completer, "run", spy)
    return calls


def test_complete_takes_labels_recorded_boxes_or_none(tmp_path, command, labelled, given, caplog):
    expected = [([pytest.approx(BOX)], ("Car",)), ([], ())]
    for out in ("out", "out.mcap"):
        assert command("complete", labelled, tmp_path / out, "--boxes", labelled / "label_2") == 0
    assert command("complete", tmp_path / "out/velodyne/000000.bin", tmp_path / "a.pcd") == 0
    assert given == [*expected, *expected, None]

    # A detector's boxes are recorded late, and here the second frame's never come.
    with Bag(tmp_path / "out.mcap") as bag:
        boxes = next(bag.messages(["/boxes"]))
        late = Message("/boxes", boxes.time_ns + 5 * 10**8, boxes.data)
        write_bag(
            tmp_path / "late", "mcap", bag.topics.values(), [*bag.messages(["/points"]), late]
        )
    given.clear()
    assert command("complete", tmp_path / "late", tmp_path / "b", "--boxes-topic", "boxes") == 0
    assert given == expected[:1] and "no boxes have its stamp" in caplog.text


def test_the_check_is_on_unless_it_is_switched_off():
    for options, check in (([], True), (["--no-check"], False)):
        args = build_parser().parse_args(["complete", "in", "out", *options])
        assert settings_from(args, CompleteConfig).check is check


def test_complete_says_when_it_found_nothing(tmp_path, command, scans, caplog):
    assert command("complete", scans(1), tmp_path / "out") == 0
    assert "boxes: none" in caplog.text


def test_calib_needs_boxes(tmp_path, command, labelled, capsys):
    assert command("complete", labelled, tmp_path / "out", "--calib", labelled / "calib") == 1
    assert "--calib goes with --boxes" in capsys.readouterr().err


def test_complete_adds_points_to_real_cars(tmp_path, command, data_dir):
    root = data_dir / "kitti/val"
    scan = root / "velodyne/000031.bin"
    assert command("complete", scan, tmp_path / "a.bin", "--boxes", root / "label_2") == 0
    whole = (tmp_path / "a.bin").read_bytes()
    assert whole.startswith(scan.read_bytes())
    assert len(read_points(tmp_path / "a.bin")) > len(read_points(scan)) + 2000
