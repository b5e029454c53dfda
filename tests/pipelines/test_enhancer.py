import pytest

from pc_enhance import Completer
from pc_enhance.cloud.records import raw_bytes
from pc_enhance.pipelines.enhancer import Enhancer
from pc_enhance.simulation.room import room_scan

#: On the hall's wall, which only passes for a vehicle without the check.
BOXES = [[0, -9.5, -0.9, 4.2, 1.8, 1.6, 0]]
SETTINGS = {"backend": "cpu", "check": False}


@pytest.fixture(scope="module")
def enhancer():
    return Enhancer(budget="none", **SETTINGS)


def test_each_half_gives_what_it_gives_alone_and_measured_points_come_once(enhancer, upsampler):
    scan = room_scan(columns=900)
    both, dense = enhancer.run(scan, boxes=BOXES), upsampler.run(scan)
    whole = Completer(**SETTINGS).run(scan, boxes=BOXES)
    assert len(dense.generated) and len(whole.generated)
    assert raw_bytes(both.points).tobytes() == dense.points.tobytes() + whole.generated.tobytes()
    assert both.object_id.tolist() == [-1] * len(dense.generated) + [0] * len(whole.generated)
    assert (both.n_measured, both.model, both.reason) == (len(scan), "lidar+vehicle", None)


def test_a_half_that_declines_gives_its_reason(enhancer, room):
    result = enhancer.run(room[:5], boxes=[])
    assert (result.model, len(result.points)) == ("vehicle", 5) and result.reason
    assert enhancer.run(room, boxes=BOXES, deadline_ms=0).model is None
