import struct

import lzf
import numpy as np
import pytest
import trimesh
from pypcd4 import PointCloud

from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.io.files import point_files, read_points, write_points
from pc_enhance.io.limits import MAX_FILE_BYTES
from pc_enhance.simulation.room import room_scan

FIELDS = [("ring", "u2"), ("x", "f8"), ("y", "f8"), ("z", "f8"), ("t", "u4"), ("level", "i1")]
FORMS = [
    (".pcd", "ascii"),
    (".pcd", "binary"),
    (".pcd", "binary_compressed"),
    (".ply", "ascii"),
    (".ply", None),
    (".npy", None),
    (".xyz", None),
    (".CSV", None),
]
HEADER = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\n"


def cloud(count, fields=FIELDS, order="<"):
    points = np.zeros(count, np.dtype(fields, align=True).newbyteorder(order))
    for seed, name in enumerate(points.dtype.names):
        points[name] = np.random.default_rng(seed).uniform(0, 120, points[name].shape)
    return points


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("count", [0, 1, 50])
@pytest.mark.parametrize(("suffix", "encoding"), FORMS)
def test_every_field_survives(tmp_path, suffix, encoding, count, order):
    points = cloud(count, order=order)
    write_points(path := tmp_path / f"a{suffix}", points, encoding=encoding)
    assert read_points(path).tolist() == points.tolist()


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_keeps_rows_and_fields_of_several_values(tmp_path, encoding):
    points = cloud(12, [*FIELDS, ("normal", "f4", 3)]).reshape(3, 4)
    write_points(tmp_path / "a.pcd", points, encoding=encoding)
    assert np.array_equal(read_points(tmp_path / "a.pcd"), points)
    write_points(tmp_path / "b.pcd", cloud(12), like=tmp_path / "a.pcd")
    other = PointCloud.from_path(tmp_path / "b.pcd")
    assert other.metadata.data == encoding and other.pc_data.tolist() == cloud(12).tolist()


def test_pcd_as_pcl_writes_it(tmp_path):
    path, xyz = tmp_path / "a.pcd", [[1, 2, 3], [4, 5, 6]]
    path.write_bytes(
        f"# old\nVERSION .6\n{HEADER}DATA ascii\n1 2\t3 \n4 5 6\n".replace("\n", "\r\n").encode()
    )
    assert xyz_of(read_points(path)).tolist() == xyz

    padded = "FIELDS x y z _\nSIZE 4 4 4 1\nTYPE F F F U\nCOUNT 1 1 1 4\nWIDTH 2\n"
    data = np.c_[xyz, [9, 9]].astype("f4").tobytes() + bytes(4096)
    path.write_bytes(f"{padded}VIEWPOINT 0 0 2 1 0 0 0\nDATA binary\n".encode() + data)
    assert read_points(path).tolist() == [(1, 2, 3), (4, 5, 6)]
    write_points(tmp_path / "b.pcd", read_points(path), like=path)
    assert PointCloud.from_path(tmp_path / "b.pcd").metadata.viewpoint[2] == 2

    # Compressed data is field after field, and a field's values stay together.
    data = lzf.compress(np.array([1, 4, 2, 5, 3, 6, 7, 8, 9, 10], "f4").tobytes(), 99)
    header = "FIELDS x y z f\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 2\nWIDTH 2\n"
    header += "DATA binary_compressed\n"
    path.write_bytes(header.encode() + struct.pack("<II", len(data), 40) + data)
    assert read_points(path)["f"].tolist() == [[7, 8], [9, 10]]


def test_ply_as_pcl_and_mesh_tools_write_it(tmp_path):
    vertex = "element vertex 1\nproperty float32 x\nproperty float y\nproperty double z\n"
    rest = "element face 0\nelement camera 1\nproperty float view_px\nend_header\n"
    header = f"ply\nformat binary_big_endian 1.0\ncomment PCL\n{vertex}{rest}"
    (tmp_path / "a.ply").write_bytes(header.encode() + struct.pack(">ffdf", 1, 2, 3, 9))
    assert read_points(tmp_path / "a.ply").tolist() == [(1, 2, 3)]
    for encoding in ("ascii", "binary"):
        trimesh.creation.box().export(tmp_path / "b.ply", encoding=encoding)
        assert np.array_equal(
            xyz_of(read_points(tmp_path / "b.ply")), trimesh.creation.box().vertices
        )


@pytest.mark.parametrize(("suffix", "encoding"), FORMS[:6])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, suffix, encoding):
    write_points(path := tmp_path / f"a{suffix}", cloud(50), encoding=encoding)
    whole = path.read_bytes()
    for size in np.linspace(0, len(whole) - 20, 25).astype(int):
        path.write_bytes(whole[:size])
        with pytest.raises(CloudError, match=rf"^{path}: [^\n]+$"):
            read_points(path)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("4 5 6", "line 7 has 3 values, and the header has 4"),
        ("4 five 6 7", "line 7: 'five' is not a number"),
        ("4 5 6 256", "line 7: '256' does not fit uint8"),
    ],
)
def test_faulty_ascii_data_names_its_line(tmp_path, row, cause):
    header = "FIELDS x y z ring\nSIZE 4 4 4 1\nTYPE F F F U\nWIDTH 2\nDATA ascii\n"
    (tmp_path / "a.pcd").write_text(f"{header}1 2 3 4\n{row}\n")
    with pytest.raises(CloudError, match=cause):
        read_points(tmp_path / "a.pcd")


def test_the_size_limit_covers_what_a_header_claims(tmp_path):
    (tmp_path / "a.pcd").write_text(f"{HEADER}POINTS 4000000000\nDATA binary_compressed\n")
    with (tmp_path / "a.bin").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 16)
    for path in tmp_path.iterdir():
        with pytest.raises(CloudError, match="limit of 512 MiB"):
            read_points(path)


def test_npy_never_unpickles(tmp_path):
    np.save(tmp_path / "a.npy", np.array([print], object))
    with pytest.raises(CloudError, match="not a readable"):
        read_points(tmp_path / "a.npy")


def test_colour_takes_each_formats_own_form(tmp_path, depth_frame):
    points = depth_frame()[2:].reshape(-1)
    bits = points["rgb"].view("u4")
    write_points(tmp_path / "a.ply", points)
    assert np.array_equal(trimesh.load(tmp_path / "a.ply").colors[:, 0], bits >> 16 & 255)
    write_points(tmp_path / "a.pcd", read_points(tmp_path / "a.ply"))
    assert np.array_equal(read_points(tmp_path / "a.pcd")["rgb"].view("u4"), bits & 0xFFFFFF)
    write_points(tmp_path / "b.pcd", points, encoding="ascii")
    assert np.array_equal(read_points(tmp_path / "b.pcd")["rgb"], bits)
    write_points(tmp_path / "a.xyz", points)
    write_points(tmp_path / "c.pcd", read_points(tmp_path / "a.xyz"))
    assert np.array_equal(read_points(tmp_path / "c.pcd")["rgb"].view("u4"), bits)


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3 7 road\n4 5 6 8 car\n",
        "1,2,3,7,road;\n4,5,6,8,car\n",
        "x,y,z,intensity,label\n1,2,3,7,road\n4,5,6,8,parked car\n",
        'Name;X;Y;Z;Intensity\n"P 1";1;2;3;7\n"P 2";4;5;6;8\n',
    ],
)
def test_columns_of_words_are_kept_where_they_can_be(tmp_path, text):
    (tmp_path / "a.xyz").write_text(text)
    points = read_points(tmp_path / "a.xyz")
    write_points(tmp_path / "b.csv", points)
    assert read_points(tmp_path / "b.csv").tolist() == points.tolist()
    write_points(tmp_path / "a.bin", points)
    assert read_points(tmp_path / "a.bin").tolist() == [[1, 2, 3, 7], [4, 5, 6, 8]]


def test_a_word_among_numbers_is_still_a_fault(tmp_path):
    (tmp_path / "a.xyz").write_text("1 2 3 4\n1 2 3 oops\n1 2 3 4\n")
    with pytest.raises(CloudError, match="line 2: 'oops'"):
        read_points(tmp_path / "a.xyz")


@pytest.mark.parametrize("extra", ["zeros", "random", "normals", "colours", "twelve"])
def test_longer_rows_are_not_taken_for_kittis(tmp_path, room, extra):
    rng, rows = np.random.default_rng(0), len(room)
    normals = room[:, :3] / np.linalg.norm(room[:, :3], axis=1, keepdims=True)
    columns = {
        "zeros": np.zeros((rows, 4)),
        "random": rng.random((rows, 4)),
        "normals": np.c_[normals, rng.random(rows)],
        "colours": rng.integers(0, 256, (rows, 4)),
        "twelve": rng.random((rows, 8)),
    }
    table = np.c_[room, columns[extra]].astype("f4")
    table.tofile(tmp_path / "a.bin")
    with pytest.raises(CloudError, match="--columns"):
        read_points(tmp_path / "a.bin")
    assert np.array_equal(read_points(tmp_path / "a.bin", table.shape[1]), table)


def test_firing_order_and_empty_second_returns_are_kittis(tmp_path, room):
    # A VLP-16 fires its lower and upper beams by turns.
    firing = room.reshape(-1, 16, 4)[:, np.arange(16).reshape(2, 8).T.ravel()]
    second = np.where(np.arange(len(room))[:, None] % 50, 0, room)
    for points in (firing, np.stack([room, second], 1)):
        points.astype("f4").tofile(tmp_path / "a.bin")
        assert np.array_equal(read_points(tmp_path / "a.bin"), points.reshape(-1, 4))


@pytest.mark.parametrize(("name", "width"), [("a.bin", 4), ("a.pcd.bin", 5)])
def test_other_formats_become_standard_bin_files(tmp_path, name, width):
    scan = room_scan(columns=90).reshape(-1)
    write_points(tmp_path / name, scan, keep_columns=False)
    expected = np.c_[xyz_of(scan), scan["intensity"], scan["ring"]][:, :width]
    assert np.array_equal(np.fromfile(tmp_path / name, "f4").reshape(-1, width), expected)


def test_a_folders_notes_and_boxes_are_not_clouds(tmp_path):
    row = "1 2 3 4 5 6 7\n"
    files = {"s10.xyz": row, "s10.txt": row, "s9.csv": row, "poses.txt": row, "notes.txt": "Hi"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [file.name for file in point_files(tmp_path)] == ["s9.csv", "s10.xyz"]
