import logging

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from pc_enhance import Upsampler
from pc_enhance.cloud.records import measured, raw_bytes, xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.pipelines import on_surfaces
from pc_enhance.simulation.room import room_scan


def off_sphere(xyz):
    return np.abs(np.linalg.norm(xyz, axis=1) - 1)


@pytest.fixture(scope="module")
def surface():
    return Upsampler("surface", backend="cpu", precision="float32")


@pytest.mark.parametrize(("ratio", "steps"), [(2, 1), (3, 2), (4, None), (7, 5), (32, None)])
def test_exactly_ratio_points_that_fill_the_surface(sphere, ratio, steps):
    given, probes = sphere(600), sphere(4000, seed=1)
    result = Upsampler(ratio=ratio, steps=steps).run(given)
    assert (result.model, result.reason, len(result.points)) == ("surface", None, 600 * ratio)
    assert result.points[:600].tobytes() == given.tobytes()
    assert off_sphere(result.generated).mean() < 0.006
    before, after = (np.mean(cKDTree(p).query(probes)[0] ** 2) for p in (given, result.points))
    assert after < before * 1.25 / ratio


def test_auto_says_once_that_it_takes_surface(sphere, room, caplog):
    upsampler, loads = Upsampler(), []
    upsampler.on_loading = lambda: loads.append(1)
    with caplog.at_level(logging.INFO, "pc_enhance"):
        assert upsampler.run(room).model == "lidar" and not loads
        models = [upsampler.run(cloud).model for cloud in (sphere(), sphere(), room)]
    assert models == ["surface", "surface", "lidar"]
    assert len(loads) == caplog.text.count("takes surface") == 1


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (1e3, 0), (1, 4e6)])
def test_the_result_follows_the_clouds_pose_and_scale(surface, sphere, scale, shift):
    given, turn = sphere(800).astype(float), Rotation.from_euler("xyz", (1, 2, 3)).as_matrix()
    moved = (surface(given @ turn * scale + shift) - shift) / scale @ turn.T
    assert np.median(np.linalg.norm(moved - surface(given), axis=1)) < 1e-3


def test_a_shuffled_cloud_gets_the_same_points_in_its_own_order(surface, sphere):
    given, order = sphere(900), np.random.default_rng(0).permutation(900)
    plain, shuffled = surface.run(given), surface.run(given[order])
    around = plain.generated.reshape(900, 3, 3)
    assert np.linalg.norm(around - given[:, None], axis=2).max() < 0.4
    assert np.quantile(np.abs(shuffled.generated.reshape(900, 3, 3) - around[order]), 0.99) < 1e-4
    assert (
        np.mean(order[shuffled.source_index] == plain.source_index.reshape(900, 3)[order].ravel())
        > 0.99
    )


def test_no_seams_between_batches(surface, sphere, monkeypatch):
    whole = surface(sphere())
    monkeypatch.setitem(on_surfaces._BATCH, "cpu", 1000)
    assert np.quantile(np.linalg.norm(surface(sphere()) - whole, axis=1), 0.99) < 1e-3


@pytest.mark.parametrize("count", [3, 150])
def test_nothing_spreads_around_strays(surface, sphere, count):
    strays = sphere(count, seed=2) * np.random.default_rng(0).uniform(1.5, 4, (count, 1))
    given = np.concatenate([sphere(4000), strays])
    new = surface(given)[len(given) :]
    assert len(new) == 3 * len(given)
    assert cKDTree(given).query(new[off_sphere(new) > 0.03])[0].max(initial=0) < 0.01


@pytest.mark.parametrize("organized", [True, False])
def test_colour_is_carried_and_no_point_lies_across_a_depth_edge(upsampler, depth_frame, organized):
    cloud = depth_frame() if organized else measured(depth_frame())[::7]
    result = upsampler.run(cloud)
    assert (result.model, len(result.points)) == ("surface", 4 * result.n_measured)
    np.testing.assert_array_equal(
        raw_bytes(result.points)[: result.n_measured], raw_bytes(measured(cloud))
    )
    new = result.generated
    depths = np.where(new["rgb"].view("<u4") == 0xFF900001, 1, 2)
    assert set(new["rgb"].view("<u4")) == {0xFF900001, 0xFF404040}
    assert np.abs(new["z"] - depths).max() < 0.03


@pytest.mark.parametrize("size", [(48, 64), (480, 640)])
def test_a_budget_goes_where_the_cloud_is_sparsest(depth_frame, size):
    cloud = depth_frame(*size)
    cloud["z"][5::29, 5::31] *= 1.4  # Strays are sparser still, and are no surface.
    new = Upsampler(budget=901).run(cloud).generated
    assert len(new) == 900
    assert np.mean(np.abs(new["z"] - 2) < 0.02) > 0.97


def test_a_budget_under_one_points_share_adds_nothing(sphere):
    result = Upsampler(budget=2).run(sphere())
    assert (result.model, len(result.generated)) == ("surface", 0)


def test_lidar_spends_a_budget_on_the_widest_gaps(upsampler, room):
    some, every = Upsampler(budget=3000).run(room).generated, upsampler.run(room).generated
    assert 2000 < len(some) <= 3000
    assert np.hypot(*some.T[:2]).min() > np.median(np.hypot(*every.T[:2]))


def test_lidar_spends_a_budget_inside_the_boxes(upsampler, room):
    every = upsampler.run(room).generated
    expected = (np.abs(every[:, :3] - (0, -9, 0)) <= (2, 1, 2)).all(1).sum()
    new = Upsampler(budget=9000).run(room, boxes=[[0, -9, 0, 4, 2, 4, 0]]).generated
    assert len(new) == pytest.approx(expected, rel=0.01) and expected > 1000


def test_lidar_rounds_a_ratio_down(upsampler, room):
    assert np.array_equal(Upsampler(ratio=7)(room), upsampler(room))


@pytest.mark.parametrize("model", ["lidar", "surface"])
def test_boxes_hold_every_new_point_and_name_it(upsampler, room, sphere, model):
    shift = np.array([500, -300, 2.0])
    cloud = (room[:, :3] if model == "lidar" else 9 * sphere()) + shift
    boxes = np.array([[0, -9, 0, 2, 8, 6, np.pi / 2], [0, 0, 0, 0, 1, 1, 0], [6, 2, 0, 7, 4, 4, 0]])
    boxes[:, :3] += shift
    result = upsampler.run(cloud, origin=shift, boxes=boxes)
    assert (result.model, result.n_measured) == (model, len(cloud))
    assert set(result.object_id) == {0, 2}
    for number, half in [(0, (4, 1, 3)), (2, (3.5, 2, 2))]:
        own = result.generated[result.object_id == number]
        assert len(own) > 30 and (np.abs(own - boxes[number, :3]) <= np.add(half, 1e-6)).all()
    assert not len(upsampler.run(cloud, origin=shift, boxes=[]).generated)


def test_a_region_limits_surface(sphere):
    new = Upsampler(crop_box=(0, -2, -2, 2, 2, 2)).run(sphere()).generated
    assert new[:, 0].min() >= 0
    assert len(new) == pytest.approx(1.5 * 2048, rel=0.1)


def test_denoising_moves_measured_points_only_on_request(surface, sphere):
    noisy = np.c_[sphere() + np.random.default_rng(1).normal(0, 0.01, (2048, 3)), np.arange(2048)]
    assert np.array_equal(surface(noisy)[:2048], noisy)
    before = noisy.copy()
    moved = Upsampler(denoise=True)(noisy)[:2048]
    assert off_sphere(moved[:, :3]).mean() < 0.8 * off_sphere(noisy[:, :3]).mean()
    assert np.array_equal(moved[:, 3], noisy[:, 3]) and np.array_equal(noisy, before)


def test_duplicates_flat_clouds_and_wild_points_stay_finite(surface, sphere):
    flat = np.c_[np.indices((30, 30)).reshape(2, -1).T + 1.0, np.zeros(900)]
    heaps, wild = np.repeat(sphere(40), 30, axis=0), np.r_[sphere(500), [[1e30, 0, 0]]]
    for cloud in (flat, heaps, wild, np.repeat(sphere(300), 2, axis=0)):
        dense = surface(cloud)
        assert len(dense) == 4 * len(cloud) and np.isfinite(dense).all()
    assert np.abs(surface(flat)[:, 2]).max() < 1e-4


def test_too_many_new_points_are_refused(sphere):
    with pytest.raises(CloudError, match="set a budget"):
        Upsampler("surface", 32)(sphere(200_000))


def merged_scans(_):
    return np.concatenate([xyz_of(room_scan()) + shift for shift in ([2, 3, 1], [-4, -1, 0.3])])


def planar_scanner(rng):
    angle = np.linspace(-2, 2, 1080)
    reach = 3 / np.maximum(np.abs(np.cos(angle)), np.abs(np.sin(angle))) + rng.normal(0, 0.02, 1080)
    return np.c_[reach * np.cos(angle), reach * np.sin(angle), np.full(1080, 0.3)]


def radar(rng):
    return np.c_[rng.uniform(1, 60, (200, 2)), np.zeros(200)]


@pytest.mark.parametrize(
    ("make", "reason"),
    [(merged_scans, "before merging"), (planar_scanner, "2D"), (radar, "radar")],
)
def test_auto_leaves_clouds_that_no_model_suits(upsampler, make, reason):
    cloud = make(np.random.default_rng(0))
    result = upsampler.run(cloud)
    assert result.model is None and reason in result.reason
    assert np.array_equal(result.points, cloud)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("lidar/livox/g3reg_source.pcd", "surface"),
        ("lidar/argoverse2/7fab2350.pcd", None),
        ("lidar/velodyne/nebula_vls128.pcd", "lidar"),
        ("pcd/milk_cartoon_all_small_clorox.pcd", "surface"),
        ("pcd/car6.pcd", "surface"),
    ],
)
def test_real_sensors_get_their_model(data_dir, name, model):
    pytest.importorskip("pypcd4")
    from pc_enhance.io.files import read_points

    cloud = read_points(data_dir / name)
    for layout in (cloud, xyz_of(measured(cloud))):
        assert Upsampler(budget=3000).run(layout).model == model


def test_nothing_spreads_on_a_veil_of_flying_pixels(upsampler, depth_frame):
    cloud = depth_frame(96, 128)
    rows, columns = slice(30, 66), slice(89, 91)
    depth = np.random.default_rng(0).uniform(1.1, 1.9, cloud[rows, columns].shape)
    for axis in "xyz":
        cloud[axis][rows, columns] *= depth / cloud["z"][rows, columns]
    new = xyz_of(upsampler.run(cloud).generated)
    adrift = new[np.abs(new[:, 2] - 1.5) < 0.35]
    assert len(adrift) > 100
    spread = cKDTree(xyz_of(measured(cloud))).query(adrift)[0]
    assert np.quantile(spread, 0.9) < 0.002 and spread.max() < 0.02
