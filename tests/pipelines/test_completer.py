import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

pytest.importorskip("embreex")

from pc_enhance import Completer, Upsampler
from pc_enhance.cloud.boxes import box_index
from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import CloudError, ConfigError, NotFinite
from pc_enhance.models.pointcformer.config import PointCFormerConfig, VehicleConfig
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.models.weights import load_model, weight_file_bytes
from pc_enhance.pipelines.vehicles.selection import is_vehicle
from pc_enhance.simulation.parking import SENSOR_HEIGHT_M, car_boxes, scan_cars
from pc_enhance.simulation.plain_car import plain_car
from pc_enhance.simulation.scene import BOX, CYLINDER, Part, placed
from pc_enhance.simulation.sensors import SENSORS
from pc_enhance.simulation.vehicles import outer_surface

# The last lies across the azimuth where a turn ends.
PLACES = [(10, 3, 0.2), (2, -9, 1.0), (-14, 0, 2.6)]
BOXES = car_boxes(PLACES)


@pytest.fixture(scope="module")
def completer():
    return Completer(backend="cpu")


@pytest.fixture(scope="module")
def scan():
    return scan_cars(SENSORS["hdl64"], PLACES)


def error_cm(result, number, place):
    surface = outer_surface(plain_car(), 20_000, np.random.default_rng(0))
    truth = placed(surface, (*place[:2], -SENSOR_HEIGHT_M), 1, place[2])
    new = xyz_of(result.generated)[result.object_id == number]
    return 50 * sum(cKDTree(a).query(b)[0].mean() for a, b in [(truth, new), (new, truth)])


@pytest.mark.parametrize("sensor", ["vlp16", "hdl64"])
def test_cars_are_completed_from_a_detectors_boxes(completer, sensor):
    scan = scan_cars(SENSORS[sensor], PLACES)
    wrong = BOXES + np.array([0.15, -0.15, 0.05, 0.2, -0.1, 0.05, 0.05])
    wrong[1, 6] += np.pi
    result = completer.run(scan, boxes=wrong)
    assert (result.model, result.reason, result.skipped) == ("vehicle", None, (None,) * 3)
    assert result.points[: len(scan)].tobytes() == scan.tobytes()
    assert np.bincount(result.object_id).max() <= 4096
    assert max(error_cm(result, number, place) for number, place in enumerate(PLACES)) < 9


def test_new_points_inherit_from_returns_on_their_own_car(completer, scan):
    result = completer.run(scan, boxes=BOXES)
    sources = scan[result.source_index]
    grown = BOXES + np.array([0, 0, 0, 0.2, 0.2, 0.2, 0])
    assert np.array_equal(box_index(xyz_of(sources).T, grown), result.object_id)
    for field in ("intensity", "ring", "time"):
        assert np.array_equal(result.generated[field], sources[field])


def test_without_boxes_it_finds_the_cars(completer, scan):
    result = completer.run(scan, classes=[])
    found = box_index(result.boxes[:, :3].T, BOXES)
    assert sorted(found) == [0, 1, 2] and result.skipped == (None,) * 3
    assert max(error_cm(result, number, PLACES[car]) for number, car in enumerate(found)) < 12


def test_an_empty_list_of_boxes_does_not_start_the_proposer(completer, scan):
    result = completer.run(scan, boxes=[])
    assert (len(result.points), result.model) == (len(scan), "vehicle")


def hedge():
    rng = np.random.default_rng(0)
    leaves = rng.uniform([8, 2.1, 0], [12.2, 3.9, 1.5], (6000, 1, 3))
    return Part(leaves + rng.normal(0, 0.06, (6000, 3, 3)), 0.4)


NOT_CARS = {
    "hedge": hedge(),
    "clipped hedge": Part(placed(BOX, (10, 3, 0), (4.4, 1.8, 1.45), 0.2), 0.4, roughness=0.15),
    "pole": Part(placed(CYLINDER, (8.2, 2.5, 0), (0.4, 0.4, 3)), 0.4),
    "bin": Part(placed(BOX, (8.4, 2.7, 0), (0.7, 0.7, 1.2)), 0.4),
    "wall across": Part(placed(BOX, (10, 3, 0), (0.3, 12, 3)), 0.4),
    "road": Part(placed(BOX, (10, 3, -1)), 0.4),
}


@pytest.mark.parametrize("sensor", ["vlp16", "hdl64"])
@pytest.mark.parametrize("thing", NOT_CARS)
def test_no_car_is_made_of_anything_else(completer, sensor, thing):
    scan = scan_cars(SENSORS[sensor], [], [NOT_CARS[thing]])
    for boxes in (BOXES[:1], None):
        result = completer.run(scan, boxes=boxes)
        assert result.points.tobytes() == scan.tobytes() and all(result.skipped)


def test_each_skipped_box_has_its_reason(completer, scan):
    boxes = BOXES[[0, 0, 1, 1, 1, 1, 2]]
    boxes[2, 3], boxes[3, 0], boxes[4, 3:6] = 0, np.nan, (0.6, 0.6, 1.7)
    boxes[6] = boxes[6, [0, 1, 2, 4, 3, 5, 6]] + np.array([0, 0, 0, 0, 0, 0, np.pi / 2])
    result = completer.run(scan, boxes=boxes, classes=["Car"] * 5 + ["Cyclist", ""])
    assert result.skipped == (
        *(None, "overlaps another box", "bad box", "bad box"),
        *("not a vehicle's size", "another class", None),
    )
    assert set(result.object_id) == {0, 6}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Car", "VAN", "vehicle.bus.rigid", "REGULAR_VEHICLE", "box_truck", "", "3"], True),
        (["PassengerCar", "vehicle.emergency.police", "vehicle.tesla.model3"], True),
        (["Pedestrian", "vehicle.bicycle", "Tram", "DontCare", "cart", "bush", "other"], False),
    ],
)
def test_class_names(names, expected):
    assert {is_vehicle(name) for name in names} == {expected}


def test_a_world_frame_gives_the_same_cars(completer, scan):
    shift = np.array([400_000.0, 5_000_000, 100])
    plain = completer.run(xyz_of(scan), boxes=BOXES)
    moved = completer.run(xyz_of(scan) + shift, shift, BOXES + np.r_[shift, np.zeros(4)])
    distances = cKDTree(plain.generated).query(moved.generated - shift)[0]
    assert len(distances) > 10_000 and np.median(distances) < 0.01


@pytest.mark.parametrize("sensor", [(1.2, 0, 1.8), (6, 4, 0), (300, -200, -40)])
def test_the_sensor_is_found_in_base_link_or_a_map(completer, scan, sensor):
    result = completer.run(xyz_of(scan) + sensor)
    found = box_index((result.boxes[:, :3] - sensor).T, BOXES)
    assert sorted(found) == [0, 1, 2] and result.skipped == (None,) * 3


def test_limits_keep_the_nearest_cars_and_spread_their_points(scan):
    result = Completer(backend="cpu", max_objects=2, points_per_object=512).run(scan, boxes=BOXES)
    assert result.skipped == (None, None, "over max_objects")
    assert 400 < np.bincount(result.object_id).max() <= 512
    assert error_cm(result, 0, PLACES[0]) < 10


@pytest.mark.parametrize("boxes", [BOXES, None])
def test_past_its_deadline_the_cloud_passes_through(completer, scan, boxes):
    result = completer.run(scan, boxes=boxes, deadline_ms=0)
    assert (len(result.points), result.model) == (len(scan), None) and "deadline" in result.reason
    assert result.skipped == ("out of time",) * len(result.boxes)


@pytest.mark.parametrize("seed", range(12))
def test_any_cloud_and_boxes_keep_the_measured_points(completer, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, rng.choice([1e-3, 3, 1e4, 1e30]), ([0, 1, 5, 3000][seed % 4], 4))
    boxes = np.c_[rng.normal(0, 2, (3, 3)), rng.uniform(1, 4, (3, 4))]
    boxes[0, :2] = 0
    for given in (boxes, None):
        output = completer(points, given)
        assert np.array_equal(output[: len(points)], points) and np.isfinite(output).all()


def test_mistakes_are_named(completer, scan):
    with pytest.raises(CloudError, match="one name for each of the 3 boxes"):
        completer.run(scan, boxes=BOXES, classes=["Car"])
    with pytest.raises(ConfigError, match="give it to upsample"):
        Completer("lidar")
    with pytest.raises(ConfigError, match="give it to complete"):
        Upsampler("vehicle")


def test_a_network_that_overflows_is_an_error(scan, tmp_path):
    net = load_model("vehicle")
    torch.nn.init.constant_(net.head.offsets[1].weight, 3e38)
    (tmp_path / "bad.safetensors").write_bytes(weight_file_bytes(net))
    with pytest.raises(NotFinite, match="not finite"):
        Completer(tmp_path / "bad.safetensors", backend="cpu").run(scan, boxes=BOXES)


def test_the_papers_networks_work_in_the_papers_frame(scan, tmp_path):
    """This one answers with a point half a length ahead, and 0.1 of a length up its y axis."""
    net = PointCFormer(PointCFormerConfig(**dict(VehicleConfig()) | {"context": 0}))
    for layer in (net.generator.predict[-1], net.head.offsets[1]):
        layer.weight.data.zero_()
        layer.bias.data.zero_()
    net.generator.predict[-1].bias.data.view(-1, 3)[:] = torch.tensor([0.5, 0.1, 0])
    (tmp_path / "pcn.safetensors").write_bytes(weight_file_bytes(net))
    completer = Completer(tmp_path / "pcn.safetensors", backend="cpu", check=False)
    result = completer.run(scan, boxes=BOXES[:1])
    expected = BOXES[0, :3] + [2.2 * np.cos(0.2), 2.2 * np.sin(0.2), 0.44]
    assert result.model == "pointcformer"
    np.testing.assert_allclose(xyz_of(result.generated)[0], expected, atol=0.01)
