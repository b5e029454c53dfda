"""Sorting by integer keys."""

import numpy as np
import torch
from torch import Tensor

#: Keys must stay below 2 ** KEY_BITS; the other bits of a word carry the index.
KEY_BITS = 40
_INDEX_BITS = 63 - KEY_BITS
MAX_KEYS = 1 << _INDEX_BITS
_SORTED_BY_NUMPY = "cpu"


def sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    """What `torch.sort(keys, stable=True)` returns, for up to MAX_KEYS non-negative int64 keys."""
    if keys.device.type != _SORTED_BY_NUMPY:
        ordered, order = torch.sort(keys, stable=True)
        return ordered, order
    # numpy sorts plain words with SIMD, several times faster than any indirect sort.
    words = np.sort(keys.numpy() << _INDEX_BITS | np.arange(len(keys)))
    return torch.from_numpy(words >> _INDEX_BITS), torch.from_numpy(words & (MAX_KEYS - 1))
