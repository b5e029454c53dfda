"""The processes that torchrun starts for one run. Without it, the team is this process alone.

Every process sees the same batch and the same random numbers, and learns from every `size()`th
row. So a run gives the same weights, to rounding, however many processes share it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from pc_enhance.errors import PcEnhanceError

T = TypeVar("T")


def size() -> int:
    return distributed.get_world_size() if _has_joined() else 1


def rank() -> int:
    return distributed.get_rank() if _has_joined() else 0


@contextmanager
def joined() -> Iterator[None]:
    """Meet the other processes that torchrun's variables name, unless that has been done."""
    if _has_joined() or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    # Optimizers import this. Done after joining, it keeps the group's threads alive for ever, and
    # they now and then abort the process as it exits.
    import_module("torch.distributed.nn.functional")
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def own_gpu() -> torch.device:
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    if device.index >= (count := torch.cuda.device_count()):
        raise PcEnhanceError(f"this machine has {count} GPUs: start one process for each")
    torch.cuda.set_device(device)
    return device


def own_rows(count: int) -> Tensor:
    """Which of a whole batch's first `count` rows are this process's."""
    return torch.arange(count)[rank() :: size()]


def own_part(batch: Any) -> Any:
    """Of a named tuple of tensors."""
    return batch._make(part[rank() :: size()] for part in batch)


def for_own_rows(
    draw: Callable[[tuple[int, ...]], Tensor], shape: tuple[int, ...], axis: int = 0
) -> Tensor:
    """Random numbers of `shape`, whose rows lie along `axis`, as drawn for the whole batch."""
    whole = list(shape)
    whole[axis] *= size()
    return draw(tuple(whole)).movedim(axis, 0)[rank() :: size()].movedim(0, axis)


def total(value: Tensor) -> Tensor:
    """The sum over the processes, without a gradient."""
    if size() > 1:
        value = value.detach().clone()
        distributed.all_reduce(value)
    return value


def from_first(function: Callable[[], T]) -> T:
    """Run it in the first process, which alone owns the run's files. All get its value or error."""
    if size() == 1:
        return function()
    outcome: list[Any] = [None, None]
    if rank() == 0:
        try:
            outcome[0] = function()
        except (PcEnhanceError, OSError) as error:
            outcome[1] = error
    distributed.broadcast_object_list(outcome, device=torch.device("cpu"))
    if outcome[1]:
        raise outcome[1]
    return outcome[0]


def _has_joined() -> bool:
    # JetPack's torch may be built without torch.distributed.
    return distributed.is_available() and distributed.is_initialized()
