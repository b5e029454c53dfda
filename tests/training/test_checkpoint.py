import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from pc_enhance import load_model
from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import ConfigError
from pc_enhance.simulation.room import room_scan
from pc_enhance.training.recipe import LidarRecipe
from pc_enhance.training.trainer import train

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")

#: Written by the first release, after the first of these two rounds.
RELEASED = Path(__file__).with_name("checkpoint_version_1.pt")
SETTINGS = {
    "network": {"widths": [2], "head_width": 16},
    "sources": [{"files": ["*.xyz"]}],
    "ratios": {4: 1},
    "rounds": 2,
    "scans_per_round": 1,
    "columns_per_scan": 1024,
    "batch": 512,
}


class LaterRecipe(LidarRecipe):
    added_since: float = 1.0


def test_a_released_checkpoint_resumes_although_settings_were_added(tmp_path):
    np.savetxt(tmp_path / "room.xyz", xyz_of(room_scan(48, 400)))
    shutil.copy(RELEASED, tmp_path / "checkpoint.pt")
    with pytest.raises(ConfigError, match=r"other settings \(added_since\)"):
        train(LaterRecipe(**SETTINGS, added_since=2), tmp_path, tmp_path)
    weights = load_model(train(LaterRecipe(**SETTINGS), tmp_path, tmp_path)).state_dict()

    before, after = torch.load(RELEASED), torch.load(tmp_path / "checkpoint.pt")
    assert [state["optimizers"][1]["state"][0]["step"] for state in (before, after)] == [2, 4]
    torch.testing.assert_close(weights, before["network"], rtol=0, atol=0.01)
