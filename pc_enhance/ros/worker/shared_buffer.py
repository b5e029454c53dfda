"""Memory that two processes share through an inherited file descriptor."""

import math
import mmap
import os
import tempfile

import numpy as np

from pc_enhance.cloud.records import as_records, raw_bytes


class SharedBuffer:
    """Holds one cloud, and grows to fit. It has no name, so no crash can leave it behind."""

    def __init__(self, descriptor: int | None = None) -> None:
        self.descriptor = _anonymous_file() if descriptor is None else descriptor
        self._mapping: mmap.mmap | bytearray = bytearray()

    def write(self, points: np.ndarray) -> None:
        self.write_bytes(raw_bytes(as_records(points)))

    def write_bytes(self, data: np.ndarray) -> None:
        if os.fstat(self.descriptor).st_size < data.nbytes:
            # Clouds vary in size, and untouched pages cost nothing.
            os.ftruncate(self.descriptor, 2 * data.nbytes)
        self.read(data.dtype, data.shape)[:] = data

    def read(self, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        """A view, which the next `write` in either process overwrites."""
        if len(self._mapping) < dtype.itemsize * math.prod(shape):
            # The old mapping goes when its last view does.
            self._mapping = mmap.mmap(self.descriptor, 0)
        return np.ndarray(shape, dtype, buffer=self._mapping)

    def close(self) -> None:
        self._mapping = bytearray()
        os.close(self.descriptor)


def _anonymous_file() -> int:
    # A memfd does not count against a container's small /dev/shm. Some conda builds lack the call.
    if hasattr(os, "memfd_create"):
        return os.memfd_create("pc_enhance")
    with tempfile.TemporaryFile(dir="/dev/shm") as file:
        return os.dup(file.fileno())
