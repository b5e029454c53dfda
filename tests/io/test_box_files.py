import numpy as np
import pytest

from pc_enhance.cloud.boxes import box_index
from pc_enhance.errors import CloudError
from pc_enhance.io.boxes import BoxFiles, read_boxes
from pc_enhance.io.files import read_points
from pc_enhance.io.kitti.calibration import read_calibration

BOXES = [[1, 2, 3, 4, 5, 6, 0.5], [1, 2, 3, 4, 5, 6, 7]]


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("# boxes\n1 2 3 4 5 6 0.5 Car\r\n\n1,2,3,4,5,6,7\n", ("Car", "")),
        ("1 2 3 4 5 6 .5 0.9 Car 17\n1 2 3 4 5 6 7 0.8 bus 18\n", ("Car", "bus")),
        (
            "\ufeffDrive 7\n1;2;3;4;5;6;0,5;Car\n1;2;3;4;5;6;7;traffic cone\n",
            ("Car", "traffic_cone"),
        ),
        ("class,yaw,x,y,z,h,w,l\nCar,0.5,1,2,3,6,5,4\nVan,7,1,2,3,6,5,4\n", ("Car", "Van")),
    ],
)
def test_boxes_as_people_save_them(tmp_path, text, classes):
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    assert read_boxes(path).array.tolist() == BOXES and read_boxes(path).classes == classes


@pytest.mark.parametrize("text", ["", "# none\n", "x y z l w h yaw class\n"])
def test_no_boxes(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text)
    assert read_boxes(path).array.shape == (0, 7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3 4 5 6 7\n1 2 3\n", "line 2 is not x y z"),
        ("1 2 3 4 5 6 Car\n", "line 1: 'Car' is not a number"),
        pytest.param(
            "1,2,3,4,5,6,7,1\n" * 200 + "1,,3,4,5,6,7,1", "line 201 has an empty", id="far"
        ),
        ("Car" + " 1" * 14, "KITTI labels need calib/a.txt"),
    ],
)
def test_faulty_boxes_name_the_cause(tmp_path, text, cause):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(CloudError, match=rf"a\.txt: {cause}"):
        read_boxes(path)


def test_real_labels_hold_their_objects_and_project_into_their_rectangles(data_dir):
    root = data_dir / "kitti/val"
    scan = root / "velodyne/000019.bin"
    boxes = BoxFiles(root / "label_2").of(scan)
    assert boxes.classes == ("Truck", "Car", "Van", "Car") and boxes.dont_care.shape == (2, 4)
    counts = np.bincount(1 + box_index(read_points(scan)[:, :3].T, boxes.array))[1:]
    assert counts == pytest.approx([7634, 1236, 106, 19], rel=0.02)
    left, top, right, bottom = np.loadtxt(root / "label_2/000019.txt", usecols=range(4, 8))[2]
    column, row, depth = read_calibration(root / "calib/000019.txt").project(boxes.array[:, :3])[2]
    assert left < column < right and top < row < bottom and depth > 0
