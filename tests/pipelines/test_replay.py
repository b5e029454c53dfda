"""What a CUDA graph needs of the geometry, checked without a GPU. This runs no CUDA."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

from pc_enhance import Completer, Upsampler
from pc_enhance.backends.buckets import padded_count
from pc_enhance.backends.cpu import CpuBackend
from pc_enhance.cloud.records import xyz_of
from pc_enhance.config import UpsampleConfig
from pc_enhance.pipelines.between_beams import BetweenBeams
from pc_enhance.pipelines.loading import load_completion_graph, load_graph
from pc_enhance.pipelines.on_surfaces import OnSurfaces
from pc_enhance.pipelines.recognition import Look
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stopwatch import Stopwatch
from pc_enhance.pipelines.vehicles.in_boxes import InBoxes
from pc_enhance.simulation.room import room_scan


class Recording(CpuBackend):
    """Pads as a GPU does, and like a CUDA graph runs its Python once for each set of shapes."""

    padded = staticmethod(padded_count)

    def __init__(self, graph, allow_16_bits):
        with patch.object(graph, "traced_on_cpu", False):
            super().__init__(graph, allow_16_bits)

    def replay(self, function):
        from torch.fx.experimental.proxy_tensor import make_fx

        recordings = {}

        def replayed(*tensors):
            shapes = tuple(tensor.shape for tensor in tensors)
            if shapes not in recordings:
                # Tracing raises if a value is read back, or a shape depends on one.
                trace = make_fx(function, tracing_mode="fake", _allow_non_fake_inputs=True)
                recordings[shapes] = trace(*tensors)
            return recordings[shapes](*tensors)

        return replayed


@torch.no_grad()
def densified(between, cloud, watch):
    return between.densify(between.find(Look(cloud), True, watch), None, watch).xyz.T


@pytest.mark.parametrize(("with_rings", "deadline"), [(False, None), (True, 1e9)])
def test_stages_recorded_on_one_scan_serve_another(monkeypatch, with_rings, deadline):
    monkeypatch.setattr("pc_enhance.backends.cpu.has_onednn", lambda: False)
    monkeypatch.setattr("pc_enhance.pipelines.cores._MOST_THREADS", 1)  # for the tracer
    monkeypatch.setattr("pc_enhance.ops.sort._SORTED_BY_NUMPY", None)
    config = UpsampleConfig(max_range=18, crop_box=(-9, -9, -9, 30, 30, 9))
    graph = load_graph(config)
    recorded = BetweenBeams(Recording(graph, False), config)
    plain = BetweenBeams(CpuBackend(graph, False), config)

    for scan in (room_scan(16, 470), room_scan(15, 500, seed=1), room_scan(15, 490, seed=2)):
        cloud = SensorCloud.of(scan if with_rings else scan[["x", "y", "z"]])
        found, expected = (
            densified(between, cloud, Stopwatch(deadline)) for between in (recorded, plain)
        )
        assert len(found) == pytest.approx(len(expected), rel=0.002)
        assert np.quantile(cKDTree(expected).query(found)[0], 0.99) < 0.005


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_sort_is_torchs_stable_sort(seed):
    from pc_enhance.ops.sort import KEY_BITS, sort_keys

    generator = torch.Generator().manual_seed(seed)
    keys = torch.randint(64, (1000 * seed,), generator=generator) << (KEY_BITS - 6)
    for found, expected in zip(sort_keys(keys), torch.sort(keys, stable=True), strict=True):
        assert torch.equal(found, expected)


def test_surface_recorded_on_one_cloud_serves_another(monkeypatch, sphere):
    monkeypatch.setattr("pc_enhance.backends.cpu.has_onednn", lambda: False)
    monkeypatch.setattr("pc_enhance.pipelines.cores.thread_count", lambda: 1)
    config = UpsampleConfig(model="surface", ratio=2, steps=2)
    graph = load_graph(config)
    pipelines = [OnSurfaces(kind(graph, False), config) for kind in (Recording, CpuBackend)]
    for cloud in (SensorCloud.of(sphere(500)), SensorCloud.of(sphere(700, seed=1))):
        found, expected = (run(cloud, None, Stopwatch()).new for run in pipelines)
        assert np.quantile(np.abs(found.xyz - expected.xyz), 0.99) < 1e-3
        assert found.source_index.max() < len(cloud.records)


def test_surface_records_no_cloud_whose_searches_leave_the_gpu(monkeypatch, sphere):
    monkeypatch.setattr("pc_enhance.pipelines.on_surfaces.MOST_SEARCHED", padded_count(1))
    config = UpsampleConfig(model="surface", ratio=2, steps=1)
    backend, recorded = Recording(load_graph(config), False), []
    backend.replay = lambda function: recorded.append(function) or function
    run = OnSurfaces(backend, config)
    for count, recordings in ((padded_count(1), 0), (padded_count(1) - 1, 1)):
        new = run(SensorCloud.of(sphere(count)), None, Stopwatch()).new
        assert (len(new.source_index), len(recorded)) == (count, recordings)


def test_completion_recorded_on_one_scan_serves_another(monkeypatch):
    pytest.importorskip("embreex")
    from pc_enhance.simulation.parking import car_boxes, scan_cars
    from pc_enhance.simulation.sensors import SENSORS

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


@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_one_trace_gives_the_untraced_points_at_every_size(monkeypatch, sphere, precision):
    scans = [room_scan(16, 470), room_scan(31, 300, seed=1), room_scan(9, 900, seed=2)]
    scans += [sphere(300), sphere(1700)]
    traced = list(map(Upsampler(precision=precision), scans))
    monkeypatch.delattr(torch.jit, "trace")
    for found, expected in zip(traced, map(Upsampler(precision=precision), scans), strict=True):
        assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("settings", [{}, {"precision": "float32", "points_per_object": 500}])
def test_one_trace_completes_any_number_of_vehicles_as_untraced(monkeypatch, settings):
    pytest.importorskip("embreex")
    from pc_enhance.simulation.parking import car_boxes, in_a_spiral, scan_cars
    from pc_enhance.simulation.sensors import SENSORS

    def completed():
        completer = Completer(**settings)
        return [completer.run(scan, boxes=boxes) for scan, boxes in frames]

    yards = [in_a_spiral(count) for count in (1, 7, 4)]
    frames = [(scan_cars(SENSORS["vlp16"], yard), car_boxes(yard)) for yard in yards]
    frames.append((frames[1][0], None))
    traced = completed()
    monkeypatch.delattr(torch.jit, "trace")
    for found, expected in zip(traced, completed(), strict=True):
        assert len(found.generated) and found.points.tobytes() == expected.points.tobytes()
