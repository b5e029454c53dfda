"""What a CUDA graph needs of completion, checked without a GPU. This runs no CUDA."""

import numpy as np
import pytest
from test_replay import Recording

pytest.importorskip("embreex")

from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.cloud.records import xyz_of
from pc_enhance.pipelines.loading import load_completion_graph
from pc_enhance.pipelines.vehicles.in_boxes import InBoxes
from pc_enhance.simulation.parking import car_boxes, scan_cars
from pc_enhance.simulation.sensors import SENSORS


def test_stages_recorded_on_one_scan_serve_another(monkeypatch):
    monkeypatch.setattr("pc_enhance.backends.cpu.has_onednn", lambda: False)
    monkeypatch.setattr("pc_enhance.pipelines.cores._MOST_THREADS", 1)  # for the tracer
    monkeypatch.setattr("pc_enhance.ops.sort._SORTED_BY_NUMPY", None)
    graph = load_completion_graph("vehicle")
    recorded, plain = (InBoxes(kind(graph, False), graph, 4096) for kind in (Recording, CpuBackend))
    for place, spare in (((9, 2, 0.3), 1), ((-12, 0, 1.5), 50)):
        xyz = xyz_of(scan_cars(SENSORS["vlp16"], [place]))[:-spare].T.copy()
        found, expected = (run(xyz, car_boxes([place]), False) for run in (recorded, plain))
        np.testing.assert_allclose(found.xyz, expected.xyz, atol=1e-3)
        np.testing.assert_allclose(found.evidence, expected.evidence, atol=0.03)
