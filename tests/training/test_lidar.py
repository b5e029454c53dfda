import numpy as np
import pytest
import torch
import yaml

from pc_enhance import Upsampler, load_model
from pc_enhance.cli.main import main
from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import ConfigError, WeightsError
from pc_enhance.models.pufm.lidar_inputs import Centres, Frame, seed_fractions
from pc_enhance.simulation.room import distance_to_room, room_scan, scan_room
from pc_enhance.simulation.sensors import SENSORS
from pc_enhance.training import trainer
from pc_enhance.training.learner import Learner
from pc_enhance.training.recipe import LidarRecipe, load_recipe
from pc_enhance.training.shadow import shadowed
from pc_enhance.training.withheld import TRUTH_REACH, DenseScan, augment, withhold

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")

SMALL = {
    "network": {"widths": [32, 32], "head_width": 16},
    "sources": [
        {"files": ["*.xyz"], "reshape": 0.5, "shadow": 0.5},
        {"simulate": 1, "weight": 0.2},
    ],
    "ratios": {2: 0.25, 4: 0.75},
    "rounds": 3,
    "scans_per_round": 4,
    "columns_per_scan": 2048,
    "batch": 512,
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    pytest.importorskip("embreex")
    folder = tmp_path_factory.mktemp("scans")
    np.savetxt(folder / "room.xyz", xyz_of(room_scan(48, 400)))
    (folder / "small.yaml").write_text(yaml.safe_dump(SMALL))
    return folder


@pytest.fixture(scope="module")
def trained(root):
    options = ["--config", root / "small.yaml", "--data-root", root, "--out", root / "run"]
    assert main(["train", *map(str, options)]) == 0
    return root / "run/lidar.safetensors"


@pytest.mark.parametrize(("ratio", "stride"), [(2, 1), (4, 1), (4, 2), (8, 1)])
@pytest.mark.parametrize("reshape", [False, True])
def test_each_seed_is_paired_with_its_own_withheld_beam(ratio, stride, reshape):
    rng = np.random.default_rng(ratio)
    dense = DenseScan.of(scan_room(SENSORS["hdl64"]))
    examples = augment(withhold(dense, ratio, 3000, rng, stride), reshape, rng)
    rho, z, _ = examples.truth[:, :, 1:-1, TRUTH_REACH].permute(1, 2, 0)
    seeds, known = seed_fractions(ratio), examples.known.T
    assert known.float().mean() > 0.8
    assert (Frame(*examples.frame.T).fraction(rho, z) - seeds)[known].abs().median() < 0.02
    assert (Centres.of(examples.depth).midpoints(seeds) - rho.log())[known].abs().median() < 0.003


def test_a_short_run_gives_weights_that_work(trained, room):
    new = Upsampler(model=trained, min_confidence=0.1).run(room).generated[:, :3]
    assert len(new) > 2 * len(room)
    assert np.mean(distance_to_room(new) < 0.1) > 0.9


def test_a_stopped_run_resumes_to_the_same_weights(root, trained, tmp_path, monkeypatch):
    run_round, started = Learner.run_round, []

    def stop_once(learner, number, *others):
        started.append(number)
        figures = run_round(learner, number, *others)
        if started == [0, 1]:
            raise KeyboardInterrupt
        return figures

    monkeypatch.setattr(Learner, "run_round", stop_once)
    with pytest.raises(KeyboardInterrupt):
        trainer.train(LidarRecipe(**SMALL), root, tmp_path)
    resumed = Upsampler(trainer.train(LidarRecipe(**SMALL), root, tmp_path))
    assert started == [0, 1, 1, 2]
    states = [torch.load(path / "checkpoint.pt")["network"] for path in (tmp_path, trained.parent)]
    torch.testing.assert_close(*states, rtol=0, atol=0)
    assert resumed.run(room_scan()).model == "lidar"


def test_another_runs_files_are_never_replaced(root, trained, tmp_path):
    with pytest.raises(ConfigError, match=r"other settings \(rounds\)"):
        trainer.train(LidarRecipe(**SMALL | {"rounds": 9}), root, trained.parent)
    (tmp_path / "lidar.safetensors").write_text("mine")
    with pytest.raises(ConfigError, match="without a checkpoint"):
        trainer.train(LidarRecipe(**SMALL), root, tmp_path)
    (tmp_path / "checkpoint.pt").write_text("cut short")
    with pytest.raises(WeightsError, match="not a readable checkpoint"):
        trainer.train(LidarRecipe(**SMALL), root, tmp_path)


def test_a_run_goes_on_from_weights_or_from_a_config(root, trained, tmp_path):
    def weights(start, **changes):
        values = SMALL | {"start_from": str(start), "rounds": 1, "learning_rate": 1e-9} | changes
        return load_model(trainer.train(LidarRecipe(**values), root, tmp_path / start.suffix))

    with pytest.raises(ConfigError, match="another network"):
        weights(trained, network={"widths": [8]})
    for start in (trained, root / "small.yaml"):
        torch.testing.assert_close(weights(start).state_dict(), load_model(trained).state_dict())


def test_a_shadow_hides_low_returns_from_input_and_truth():
    dense = DenseScan.of(scan_room(SENSORS["hdl32"]))
    hidden = shadowed(dense, np.random.default_rng(0))
    gone = hidden.beam != dense.beam
    assert 0.02 < gone.float().mean() < 0.7
    assert (dense.values[2, gone] < 0).all()
    assert not gone[hidden.image.point[hidden.image.point >= 0]].any()


def test_missing_data_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"kitti/train.*--data-root"):
        trainer.train(load_recipe("lidar"), tmp_path, tmp_path / "run")


def test_the_shipped_config_reads_no_validation_data(data_dir):
    sources = (*load_recipe("lidar_base").sources, *load_recipe("lidar").sources)
    patterns = [pattern for source in sources for pattern in source.files]
    files = [str(path.relative_to(data_dir)) for p in patterns for path in data_dir.glob(p)]
    held_out = ("bench/", "kitti/val", "os1_128", "n008", "nebula_40p", "nebula_vlp16")
    assert len(files) > 40
    assert not [file for file in files if any(name in file for name in held_out)]
