"""Rounds sizes up to a few fixed ones, since each shape costs a CUDA graph or a kernel."""

import torch
from torch import Tensor

from pc_enhance.backends.base import TensorFunction, Tensors, in_parts

_FEWEST_POINTS = 4096


def padded_count(count: int) -> int:
    """Four sizes in each octave, so that less than a quarter is added."""
    count = max(count, _FEWEST_POINTS)
    step = 1 << (count.bit_length() - 3)
    return -(-count // step) * step


def bucket_for(rows: int, buckets: tuple[int, ...]) -> int:
    return next(bucket for bucket in buckets if bucket >= rows)


def in_buckets(function: TensorFunction, inputs: Tensors, buckets: tuple[int, ...]) -> Tensors:
    """Call `function` on batches of the sizes in `buckets`. The result may end in padding."""

    def run(*part: Tensor) -> Tensors:
        missing = bucket_for(len(part[0]), buckets) - len(part[0])
        if not missing:
            return function(*part)
        # A copy of a real row cannot produce a NaN or a bad index, as zeros might.
        return function(*(torch.cat([x, x[:1].expand(missing, *x.shape[1:])]) for x in part))

    return in_parts(run, inputs, buckets[-1])
