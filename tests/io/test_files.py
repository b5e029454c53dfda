import numpy as np
import pytest

from pc_enhance.cloud.records import intensity, ring, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.io.atomic import replacing
from pc_enhance.io.files import read_points, write_points

XYZ = [[1.5, -2.25, 3.0], [4.0, 0.005, -6.125]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2.25 3\n4 5e-3 -6.125",
        "\ufeff1.5 -2.25 3\r\n\r\n4 .005 -6.125\r\n",
        "x,y,z\n1.5,-2.25,3\n4,0.005,-6.125\n,,\n",
        "1.5, -2.25, 3,\n4, 0.005, -6.125,\n",
        "# scan 7 of 9\n  1.5\t-2.25\t3 # first\n// skipped\n4\t0.005\t-6.125\n",
        "2\n1.5 -2.25 3 9 9\n4 0.005 -6.125 9 9\n",
        "Survey of May 2024\n//X;Y;Z\n1,5;-2,25;3\n4;0,005;-6,125\n",
        "1.5 -2.25 3\r4 0.005 -6.125\r",
        "1.5\xa0\u22122.25 3\n4 0.005 \u22126.125\n",
        "1,5 -2,25 3\n4 0,005 -6,125\n",
        '"1.5","-2.25","3"\n"4","0.005","-6.125"\n',
        '"1,5","-2,25","3"\n"4","0,005","-6,125"\n',
        "id,Z (m),Y (m),X (m)\n0,3,-2.25,1.5\n1,-6.125,0.005,4\n",
        ",x,y,z\n0,1.5,-2.25,3\n1,4,0.005,-6.125\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    path = tmp_path / "scan.XYZ"
    path.write_bytes(text.encode())
    assert xyz_of(read_points(path)).tolist() == XYZ


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"1 2 3\n4 5\n", "line 2 has 2 values"),
        (b"1 2 3\n\n4 five 6\n", "line 3: 'five'"),
        (b"1 2 x3\n4 5 6\n", "line 1: 'x3'"),
        (b"1 2\n3 4\n", "needs x, y and z"),
        (b"1,,3,7\n4,,6,7\n", "line 1 has an empty"),
        (b"#DIV/0!,2,3\n4,5,6\n", "line 1: '#DIV/0!'"),
        (b"hello\n", "no line holds"),
        (b"z y x\n1 2 3 4\n", "header"),
        ("1 2 3\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_faulty_text_names_the_file_and_line(tmp_path, text, cause):
    path = tmp_path / "scan.xyz"
    path.write_bytes(text)
    with pytest.raises(CloudError, match=f"scan.xyz.*{cause}"):
        read_points(path)


@pytest.mark.parametrize("suffix", [".bin", ".xyz"])
def test_values_survive_a_round_trip(tmp_path, room, suffix):
    write_points(tmp_path / f"a{suffix}", room)
    assert np.array_equal(read_points(tmp_path / f"a{suffix}").astype(room.dtype), room)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_any_float_survives_text_in_its_fewest_digits(tmp_path, kind):
    points = np.frombuffer(np.random.default_rng(0).bytes(240_000), kind).reshape(-1, 3).copy()
    points[:2] = [[0.1, -2.675, 1e-7], [np.nan, np.inf, -np.inf]]
    write_points(path := tmp_path / "a.xyz", points)
    assert path.read_text().splitlines()[:2] == ["0.1 -2.675 1e-7", "nan inf -inf"]
    assert np.array_equal(read_points(path).astype(kind), points, equal_nan=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (" 1\t2   3 # late\n\n// more", None),
        ("1 2", "line 5002 has 2 values, and line 2 has 3"),
        ("1 2 3 4", "line 5002 has 4 values"),
        ("1  3", "line 5002 has 2 values"),
        ("NA NA NA", "line 5002: 'NA' is not"),
    ],
)
def test_a_line_far_into_a_file_counts_like_the_first(tmp_path, line, cause):
    (path := tmp_path / "a.xyz").write_text("# scan\n" + "1 2 3\n" * 5000 + f"{line}\n1 2 3\n")
    if cause:
        with pytest.raises(CloudError, match=cause):
            read_points(path)
    else:
        assert read_points(path).tolist() == [[1, 2, 3]] * 5002


def test_named_columns_go_to_their_places_in_a_bin_file(tmp_path):
    (tmp_path / "a.xyz").write_text("intensity z y x\n7 3 2 1\n")
    write_points(tmp_path / "a.bin", read_points(tmp_path / "a.xyz"))
    assert np.fromfile(tmp_path / "a.bin", "<f4").tolist() == [1, 2, 3, 7]


def test_five_floats_with_rings_are_nuscenes_under_any_name(tmp_path, room):
    rings = np.arange(len(room)) % 16
    np.c_[room, rings].astype("<f4").tofile(tmp_path / "a.bin")
    points = read_points(tmp_path / "a.bin")
    assert np.array_equal(xyz_of(points), room[:, :3])
    assert np.array_equal(intensity(points), room[:, 3])
    assert np.array_equal(ring(points), rings)


@pytest.mark.parametrize("columns", [3, 5, 6])
def test_other_row_lengths_are_refused_until_stated(tmp_path, room, columns):
    table = np.c_[room, np.random.default_rng(0).random((len(room), 4))][:, :columns].astype("<f4")
    table.tofile(tmp_path / "a.bin")
    with pytest.raises(CloudError, match="--columns"):
        read_points(tmp_path / "a.bin")
    assert np.array_equal(read_points(tmp_path / "a.bin", columns), table)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.xyz"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
