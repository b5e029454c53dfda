"""The training patches of PU-GAN and PU1K: HDF5 files of 1,024-point patches."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from pc_enhance.errors import CloudError, ConfigError
from pc_enhance.io.blame import blaming
from pc_enhance.models.pufm.patches import unit_sphere
from pc_enhance.models.pufm.unet import PATCH, RATIO
from pc_enhance.training.surfaces import UNCUT, Patches


class PatchFile(NamedTuple):
    dense: np.ndarray  # (P, PATCH, 3)
    #: The file's own sparse patches, or None to draw them from the dense ones.
    sparse: np.ndarray | None

    @staticmethod
    def read(path: Path, stored_input: bool) -> "PatchFile":
        import h5py

        def patches(size: int) -> np.ndarray:
            name = f"poisson_{size}"
            if name not in file or file[name].shape[1:2] != (size,) or file[name].ndim != 3:
                raise CloudError(f"has no array {name} of shape (patches, {size}, 3)")
            return file[name][:, :, :3].astype(np.float32)

        with blaming(path), h5py.File(path) as file:
            return PatchFile(patches(PATCH), patches(PATCH // RATIO) if stored_input else None)

    def patch(self, size: int, ratio: int, rng: np.random.Generator) -> Patches:
        """One of them, turned at random."""
        if size != PATCH or (self.sparse is not None and ratio != RATIO):
            raise ConfigError(f".h5 files hold patches of {PATCH} points, at ratio {RATIO}")
        number = rng.integers(len(self.dense))
        dense = rng.permutation(self.dense[number])
        sparse = dense[: size // ratio] if self.sparse is None else self.sparse[number]
        turn = Rotation.from_quat(rng.normal(size=4)).as_matrix().astype(np.float32)
        few, many = torch.from_numpy(sparse @ turn), torch.from_numpy(dense @ turn)
        centre, radius = (part[0] for part in unit_sphere(few[None]))
        few, many = (few - centre) / radius, (many - centre) / radius
        return Patches(few, many, torch.zeros_like(many), torch.tensor(UNCUT))
