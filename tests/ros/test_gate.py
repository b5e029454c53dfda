"""Matching clouds with boxes and poses, in time and in space. No ROS is needed."""

import math
import time
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from pc_enhance.config.node import CompletingNodeConfig
from pc_enhance.ros.boxes import Boxes
from pc_enhance.ros.gate import BoxUse, Gate
from pc_enhance.ros.job import Cause, Job

CAR = [10, 2, -1, 4, 2, 1.5, 0.5]


class Rig:
    def __init__(self, use=BoxUse.VEHICLES, **settings):
        self.poses, self.delivered, self.skipped = {}, [], []
        config = CompletingNodeConfig(**{"box_wait": 1} | settings)
        self.gate = Gate(config, "/boxes", self.lookup, self.delivered.append, self.skip)
        self.gate.box_use = use

    def lookup(self, frame, target, stamp):
        return self.poses[frame, target, stamp.sec]

    def skip(self, count, reason):
        self.skipped.append(count)

    def cloud(self, stamp, waited=0.0, frame="lidar"):
        header = Fields(frame_id=frame, stamp=Fields(sec=stamp, nanosec=0))
        self.gate.offer(job := Job(Fields(header=header), None, time.monotonic() - waited))
        self.gate.advance()
        return job

    def boxes(self, stamp, *rows, frame="lidar"):
        count = len(rows)
        found = Boxes(
            np.reshape(rows, (-1, 7)), [frame] * count, ["1"] * count, np.arange(count), stamp
        )
        self.gate.history.add(found, time.monotonic())
        self.gate.advance()


def test_clouds_wait_in_order_for_the_boxes_of_their_stamp():
    rig = Rig(class_names=("car", "bus"))
    rig.boxes(0.9, CAR)
    first, second = rig.cloud(1), rig.cloud(2)
    assert not rig.delivered and rig.gate.advance() == first.arrived + 1
    rig.boxes(2, CAR, CAR)
    assert [id(job) for job in rig.delivered] == [id(first), id(second)]
    assert first.setback.cause is Cause.NO_BOXES
    assert second.arguments["classes"] == ["bus", "bus"]


def test_late_boxes_mean_passing_through_and_empty_ones_do_not():
    rig = Rig()
    assert rig.cloud(1, waited=1.1).setback.cause is Cause.NO_BOXES
    rig.boxes(2)
    job = rig.cloud(2)
    assert job.setback is None and job.arguments["boxes"].shape == (0, 7)


def test_a_cloud_without_boxes_can_go_on_to_be_densified():
    job = Rig(BoxUse.VEHICLES_IF_ANY).cloud(1, waited=1.1)
    assert job.setback is None and not len(job.arguments["boxes"]) and "no boxes" in job.shortfall


def test_waiting_takes_at_most_half_of_a_deadline_and_is_bounded_in_number():
    rig = Rig(deadline_ms=400)
    assert rig.cloud(1, waited=0.21).setback
    rig = Rig()
    for stamp in range(100):
        rig.cloud(stamp)
    assert len(rig.gate.withdraw()) <= 32


def test_boxes_with_no_stamp_age_from_their_arrival():
    rig = Rig(box_max_age=0.3, box_wait=1e-9)
    rig.boxes(None, CAR)
    assert rig.cloud(5, waited=0.01).setback is None
    assert rig.gate.history.nearest(5, time.monotonic() + 0.4, 0.3) is None


def test_bad_boxes_are_skipped_and_counted():
    rig = Rig()
    rig.boxes(1, [0, 0, 0, 4, 0, 1, 0], CAR, [np.nan] * 7, [0, 0, 0, -4, 2, 1, 0], CAR)
    job = rig.cloud(1)
    assert (job.box_ids.tolist(), rig.skipped) == ([1, 4], [3])
    assert job.arguments["boxes"].tolist() == [CAR, CAR]


def test_boxes_wait_for_their_transform_and_are_moved_by_it():
    rig = Rig()
    rig.boxes(1, CAR, frame="map")
    job = rig.cloud(1)
    assert not rig.delivered
    rig.poses["map", "lidar", 1] = (100, 0, 1, 0, 0, math.pi / 2)
    rig.gate.advance()
    np.testing.assert_allclose(job.arguments["boxes"], [[98, 10, 0, 4, 2, 1.5, 0.5 + math.pi / 2]])


@pytest.mark.parametrize("poses", [{}, {("camera", "lidar", 1): (0, 0, 0, -1.57, 0, -1.57)}])
def test_boxes_that_cannot_be_moved_upright_are_skipped(poses):
    rig = Rig()
    rig.poses = poses
    rig.boxes(1, CAR, frame="camera")
    assert not len(rig.cloud(1, waited=1.1).arguments["boxes"]) and rig.skipped == [1]


def test_the_sensors_pose_is_looked_up_at_the_clouds_stamp():
    rig = Rig(BoxUse.NONE, sensor_frame="lidar")
    rig.poses["lidar", "base_link", 1] = pose = (1, 0, 2, 0, 0.1, 0)
    assert rig.cloud(1, frame="/base_link").arguments["origin"] == pose
    assert rig.cloud(2, frame="lidar").arguments["origin"] == (0, 0, 0)
    assert rig.cloud(2, 1.1, "base_link").setback.cause is Cause.NO_TRANSFORM


@pytest.mark.parametrize("boxes_jump_first", [False, True])
def test_the_boxes_of_a_bags_last_lap_are_forgotten(boxes_jump_first):
    rig = Rig()
    rig.boxes(1, CAR, CAR)
    rig.boxes(9, CAR, CAR)
    if boxes_jump_first:
        rig.boxes(1, CAR)
    rig.gate.history.timeline.follow()
    job = rig.cloud(1)
    if not boxes_jump_first:
        rig.boxes(1, CAR)
    assert len(job.arguments["boxes"]) == 1
