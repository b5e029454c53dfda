import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from pc_enhance.cloud.records import xyz_of
from pc_enhance.simulation.room import room_scan
from pc_enhance.training import learner, trainer
from pc_enhance.training.recipe import load_recipe

pytestmark = pytest.mark.skipif(not torch.distributed.is_available(), reason="needs distributed")

SHORT = {"optimizer": "adam", "learning_rate": 1e-6, "rounds": 1}
PATCHES = {"sources": [{"files": ["*.xyz"]}], "ratios": {4: 1}, "batch": 2, "batches_per_round": 1}
RECIPES = {
    "lidar": {
        "network": {"widths": [16], "head_width": 16},
        "sources": [{"files": ["*.xyz"]}],
        "scans_per_round": 2,
        "batch": 1002,
        "rounds": 2,
    },
    "surface": {"model": "surface", "network": {"widths": [16]}, "patch": 512, **PATCHES},
    "pufm": {"model": "pufm", "network": {"attention": False}, **PATCHES},
    "pointcformer": {"model": "pointcformer", "dataset": "pcn", "folder": "PCN", "batch": 4},
    "vehicle": {
        "model": "vehicle",
        "sources": [{"files": ["car.ply"]}],
        "views_per_round": 4,
        "batches_per_round": 1,
        "batch": 4,
    },
}
# The share of a gradient that a change in the last digit may move. It can give a point another
# nearest neighbour in a Chamfer loss, which moves `vehicle`'s by 2e-4, where other random numbers
# move it by 0.2. PUFM's untrained U-Net turns it into a few percent.
ROUNDING = {"vehicle": 2e-3, "pufm": 0.1}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, completion_sets, tiny_pointcformer):
    """Each recipe trained by one process and by two; and what the two printed."""
    root = tmp_path_factory.mktemp("team")
    np.savetxt(root / "room.xyz", xyz_of(room_scan(48, 400)))
    pytest.importorskip("embreex")
    box = pytest.importorskip("trimesh").creation.box(bounds=[(-2, -0.9, 0), (2, 0.9, 1.5)])
    box.export(root / "car.ply")
    (root / "PCN").symlink_to(completion_sets / "PCN")
    recipes = RECIPES | {"resumed": RECIPES["lidar"], "odd": RECIPES["lidar"] | {"batch": 1001}}
    recipes["pointcformer"] = recipes["pointcformer"] | {"network": tiny_pointcformer}
    for name, recipe in recipes.items():
        (root / f"{name}.yaml").write_text(yaml.safe_dump(SHORT | recipe))

    def keep_each_round(path, recipe, rounds_done, *state):
        save(path, recipe, rounds_done, *state)
        shutil.copy(path, path.with_name(f"round_{rounds_done}.pt"))

    with pytest.MonkeyPatch.context() as patch:
        save = trainer.save_checkpoint
        patch.setattr(learner, "has_native_bfloat16", lambda: False)
        patch.setattr(trainer, "save_checkpoint", keep_each_round)
        for name in RECIPES:
            trainer.train(load_recipe(str(root / f"{name}.yaml")), root, root / "one" / name)
    (root / "two/resumed").mkdir(parents=True)
    shutil.copy(root / "one/lidar/round_1.pt", root / "two/resumed/checkpoint.pt")
    (root / "one/resumed").symlink_to(root / "one/lidar")

    commands = [["train", "--config", f"{name}.yaml", "--out", f"two/{name}"] for name in recipes]
    commands.append(["train", "--config", "surface.yaml", "--out", "two/lidar"])
    return root, torchrun(root, commands)


def torchrun(root, commands):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1"]
    launcher += [f"--rdzv-endpoint={root}/rendezvous", Path(__file__).with_name("team_member.py")]
    on_loopback = {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    done = subprocess.run(
        [*launcher, json.dumps([f"{root}/meeting", commands])],
        cwd=root,
        env=os.environ | on_loopback | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("name", [*RECIPES, "resumed"])
def test_two_processes_match_one_with_the_same_total_batch(runs, name):
    root, _ = runs
    one, two = (torch.load(root / team / name / "checkpoint.pt") for team in ("one", "two"))
    # Adam's running means are those of the gradients. The state includes batch statistics.
    alone, shared = (
        torch.cat([part["exp_avg"].flatten() for part in run["optimizers"][0]["state"].values()])
        for run in (one, two)
    )
    assert (shared - alone).norm() < ROUNDING.get(name, 1e-4) * alone.norm()
    torch.testing.assert_close(two["network"], one["network"], rtol=1e-3, atol=2e-5)


def test_the_first_process_reports_and_all_stop_on_an_error(runs):
    _, done = runs
    assert done.stdout.count("two/lidar/lidar.safetensors") == 1
    assert done.stderr.count("resuming after round 1 of 2") == 1
    assert done.stdout.count(f"statuses {[0] * (len(RECIPES) + 1) + [1, 1]}") == 2
    assert "2 processes cannot share 1001" in done.stderr and "other settings" in done.stderr
