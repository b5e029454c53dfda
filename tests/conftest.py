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
