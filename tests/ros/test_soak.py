"""The short form of `make soak`. Its targets for time and memory need the long form."""

import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")


def test_every_readable_frame_survives_damage_and_faults():
    options = ["--frames", "300", "--timed-frames", "10", "--only", "endurance", "deadline"]
    command = [sys.executable, "-m", "pc_enhance.ros.soak", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.stderr
    frames, *_, deadline, _ = done.stdout.splitlines()
    assert "5 faults" in frames and "unreadable" in frames and "; 0 failures" in frames
    assert "of the usual new points" in deadline
