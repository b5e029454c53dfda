import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pc_enhance.cli.main import build_parser
from pc_enhance.cli.options import settings_from, with_origin_joined
from pc_enhance.config import UpsampleConfig
from pc_enhance.io.files import read_points, write_points
from pc_enhance.io.jobs import worker
from pc_enhance.io.sources import open_source


@pytest.fixture
def written(monkeypatch):
    """The stems of the files written. Appending None stops the job after two more."""
    stems = []

    def write(path, *arguments):
        if stems[-3:-2] == [None]:
            stems.clear()
            raise KeyboardInterrupt
        write_points(path, *arguments)
        stems.append(int(path.stem))

    monkeypatch.setattr(worker, "write_points", write)
    return stems


def test_a_stopped_job_resumes_and_redoes_only_what_changed(tmp_path, command, scans, written):
    folder, out = scans(5), tmp_path / "out"

    def run(*options):
        written.clear()
        assert command("convert", folder, out, "--format", "pcd", *options) == 0
        return written

    written.append(None)
    assert command("convert", folder, out, "--format", "pcd") == 130
    (out / ".99999999.000002.pcd").write_text("left by a process that was killed")
    assert run() == [2, 3, 4]
    assert sorted(path.name for path in out.iterdir()) == [f"00000{n}.pcd" for n in range(5)]
    assert run() == []
    np.zeros((6, 4), "f4").tofile(folder / "000001.bin")
    (out / "000003.pcd").write_text("spoilt")
    (out / "000004.pcd").unlink()
    assert run() == [1, 3, 4]
    assert run("--encoding", "ascii") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("blocked", [0, 1, 2])
def test_a_write_that_fails_is_named_and_the_rest_go_on(tmp_path, command, scans, caplog, blocked):
    folder, out = scans(3), tmp_path / "out"
    (out / f"00000{blocked}.npy").mkdir(parents=True)
    assert command("convert", folder, out, "--format", "npy") == 1
    assert [message.partition(":")[0] for message in caplog.messages] == [
        str(out / f"00000{blocked}.npy")
    ]
    for number in {0, 1, 2} - {blocked}:
        assert (np.load(out / f"00000{number}.npy") == number + 1).all()


def test_new_boxes_redo_their_cloud(tmp_path, command, scans, written):
    folder = scans(2)
    for file in folder.glob("*.bin"):
        file.with_suffix(".txt").write_text("")
    assert command("upsample", folder, tmp_path / "out", "--boxes", folder) == 0
    (folder / "000001.txt").write_text("1 1 1 1 1 1 0\n")
    assert command("upsample", folder, tmp_path / "out", "--boxes", folder) == 0
    assert written == [0, 1, 1]


def test_an_unwritable_cache_does_not_stop_the_job(tmp_path, command, scans, monkeypatch, caplog):
    folder = scans(2)
    monkeypatch.setattr("pc_enhance.io.jobs.journal.cache_folder", lambda: folder / "000000.bin")
    assert command("convert", folder, tmp_path / "out", "--format", "npy") == 0
    assert len(list((tmp_path / "out").iterdir())) == 2 and "could not resume" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("upsample in/000000.bin link.bin", "never overwritten"),
        ("upsample in/000000.bin b.txt --boxes b.txt", "never overwritten"),
        ("convert in in --format pcd", "never overwritten"),
        ("convert in out --format ply", "two inputs would get this name"),
        ("convert in out.bag", "only ROS 2 bags"),
        ("convert in/000000.bin a.pcd --format ply", "does not fit --format ply"),
        ("upsample in out --boxes absent", "absent: No such file"),
        ("upsample in out --boxes-topic boxes", "is for bags"),
    ],
)
def test_a_bad_plan_writes_nothing(tmp_path, command, scans, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("link.bin").symlink_to(scans(1) / "000000.bin")
    Path("in/000000.xyz").write_text("1 2 3")
    Path("b.txt").write_text("")
    before = sorted(tmp_path.rglob("*"))
    assert command(*arguments.split()) == 1
    assert cause in capsys.readouterr().err and sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("origin", [(0, -1e-3, 1.8), (0, 0, -2, 0, 0.1, -3)])
def test_origin_takes_three_or_six_numbers_before_the_paths(origin):
    words = with_origin_joined(["upsample", "--origin", *map(str, origin), "in", "out"])
    assert settings_from(build_parser().parse_args(words), UpsampleConfig).origin == origin


def test_two_processes_write_every_input_once(tmp_path, command, scans):
    folder = scans(7)
    for number in range(3):
        assert command("convert", scans(number + 1, f"s{number}"), tmp_path / f"bags/{number}") == 0
    (folder / "000002.bin").write_bytes(b"bad")
    commands = [["upsample", "bags", "dense"], ["upsample", "in", "out"]]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1"]
    launcher += [
        f"--rdzv-endpoint={tmp_path}/rendezvous",
        Path(__file__).with_name("job_member.py"),
    ]
    on_loopback = {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    done = subprocess.run(
        [*launcher, json.dumps([f"{tmp_path}/meeting", commands])],
        cwd=tmp_path,
        env=os.environ | on_loopback | {"CUDA_VISIBLE_DEVICES": "", "PC_ENHANCE_CACHE": "cache"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    # The first process fails on the bad file, and torchrun must not stop the slower second.
    assert done.returncode != 0 and "000002.bin: 3 bytes" in done.stderr
    shares = [(tmp_path / f"{rank}.log").read_text().split() for rank in range(2)]
    assert shares[0] == ["0", "2", "000000.bin", "000004.bin", "000006.bin"]
    assert shares[1] == ["1", "000001.bin", "000003.bin", "000005.bin"]
    assert [read_points(f)[0, 0] for f in sorted(tmp_path.glob("out/*"))] == [1, 2, 4, 5, 6, 7]
    for number in range(3):
        with open_source(tmp_path / f"dense/{number}") as source:
            assert len(source) == number + 1
