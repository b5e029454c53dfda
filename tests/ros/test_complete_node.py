"""`complete_node` and `enhance_node` as shipped, on a real scan, over real DDS."""

import sys

import numpy as np
import pytest

from pc_enhance.cloud import layout


@pytest.mark.parametrize(("node", "source"), [("complete", "proposer"), ("enhance", "topic")])
def test_real_cars_are_completed_as_by_the_library(start, data_dir, box_message, node, source):
    from pc_enhance import Completer

    folder = data_dir / "bench/real_cars"
    points = np.fromfile(folder / "input/000134.bin", np.float32).reshape(-1, 4)
    boxes = np.loadtxt(folder / "boxes/000134.txt", usecols=range(7), ndmin=2)
    settings = {"backend": "cpu", "precision": "float32", "points_per_object": 512}
    expected = Completer(**settings).run(points, boxes=boxes if source == "topic" else None)
    assert len(expected.generated)

    executable = [sys.executable, "-m", f"pc_enhance.ros.{node}_node"]
    session = start(executable, box_source=source, box_wait=1, **settings)
    session.stream_until(points[:100], lambda _: True)
    if source == "topic":
        message = box_message("MarkerArray", session.stamp + 1, boxes)
        for marker in message.markers:
            marker.id += 40
        session.publisher(type(message), "boxes").publish(message)
    output = layout.view(session.exchange(points))
    new = session.new_points(session.stamp)

    assert output[: len(points)].tobytes() == points.tobytes()
    assert len(output) == len(points) + len(new)
    completed = new[new["object_id"] >= 0]
    assert (len(new) > len(completed) + len(points)) == (node == "enhance")
    assert set(completed["object_id"]) == set(expected.object_id + 40 * (source == "topic"))
    assert len(completed) == pytest.approx(len(expected.generated), abs=10)
    session.reports(objects_completed=len(set(expected.object_id)))
