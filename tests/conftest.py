import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("PC_ENHANCE_DATA")
    if not folder:
        pytest.skip("needs real data: set PC_ENHANCE_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def upsampler():
    from pc_enhance import Upsampler

    return Upsampler(backend="cpu")


@pytest.fixture
def room():
    """A 16-beam scan as (N, 4) floats, with no ring field."""
    import numpy as np

    from pc_enhance.simulation.room import room_scan

    scan = room_scan(columns=900)
    return np.stack([scan[name] for name in ("x", "y", "z", "intensity")], 1)


@pytest.fixture(scope="session")
def moved():
    """Gives a float cloud in the frame where its sensor stands at x y z roll pitch yaw."""
    from scipy.spatial.transform import Rotation

    def move(points, origin, back=False):
        points, turn = points.astype(float), Rotation.from_euler("xyz", origin[3:])
        xyz = points[:, :3]
        xyz[:] = turn.inv().apply(xyz - origin[:3]) if back else turn.apply(xyz) + origin[:3]
        return points

    return move


@pytest.fixture
def sphere():
    """Makes random points on the unit sphere."""
    import numpy as np

    def make(count=2048, seed=0):
        xyz = np.random.default_rng(seed).normal(size=(count, 3))
        return (xyz / np.linalg.norm(xyz, axis=1, keepdims=True)).astype(np.float32)

    return make


@pytest.fixture
def depth_frame():
    """Makes an organized, coloured cloud: a red board 1 m away, before a grey wall at 2 m."""
    import numpy as np

    def make(height=48, width=64):
        row, column = np.indices((height, width))
        u, v = column / width - 0.5, (row - height / 2) / width
        on_board = (np.abs(u) < 0.2) & (np.abs(v) < 0.15)
        z = np.where(on_board, 1, 2) + np.random.default_rng(0).normal(0, 0.05 / width, u.shape)
        fields = {"names": ["x", "y", "z", "rgb"], "formats": ["<f4"] * 4, "offsets": [0, 4, 8, 16]}
        cloud = np.zeros(u.shape, np.dtype({**fields, "itemsize": 32}))
        cloud["x"], cloud["y"], cloud["z"] = u * z, v * z, z
        # With its alpha, this red spells a NaN.
        cloud["rgb"].view("<u4")[:] = np.where(on_board, 0xFF900001, 0xFF404040)
        cloud["z"][:2] = np.nan
        return cloud

    return make


@pytest.fixture(scope="session")
def pufm_file(tmp_path_factory):
    """Makes a checkpoint in the authors' format, with untrained weights."""
    import torch

    from pc_enhance.models.pufm.unet import PufmConfig, PufmNet

    folder = tmp_path_factory.mktemp("pufm")

    def make(name):
        path = folder / f"{name}.pth"
        if not path.exists():
            torch.manual_seed(0)
            torch.save(PufmNet(PufmConfig(attention=name != "pufm")).state_dict(), path)
        return path

    return make
