"""Sharing a frame among CPU cores in a few large tasks.

torch's own threads meet at a barrier after each of a frame's thousand small operations. When
another process holds a core, each barrier waits for the scheduler, and a frame takes seconds.
"""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")

#: More would only queue for Python's interpreter lock.
_MOST_THREADS = 8
_GRAIN = 1024


def on_cores(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """`function` of each task, without gradients, on as many single threads as torch may use."""
    threads, function = _threads(), torch.no_grad()(function)
    run = map if threads == 1 else _pool(threads, os.getpid()).map
    return list(run(function, tasks))


def on_one_core(function: Callable[..., R], *arguments: object) -> R:
    return on_cores(lambda given: function(*given), [arguments])[0]


def shares(rows: int) -> list[slice]:
    """One for each thread, or fewer if there are few rows."""
    count = max(1, min(_threads(), rows // _GRAIN))
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def even_share(rows: int, most: int) -> int:
    """The rows in each task, at most `most`, that keep every thread equally busy."""
    tasks = _threads() * math.ceil(rows / (most * _threads()))
    return min(most, _GRAIN * math.ceil(rows / tasks / _GRAIN))


def _threads() -> int:
    return min(torch.get_num_threads(), _MOST_THREADS)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork does not inherit threads."""
    pool, everyone = ThreadPoolExecutor(threads, "pc_enhance"), Barrier(threads)

    def go_single(_: int) -> None:
        torch.get_num_threads()  # A thread's first call resets its count, so that comes first.
        torch.set_num_threads(1)
        everyone.wait()

    # The count is each thread's own, but the last one set is also the default for new threads.
    callers = torch.get_num_threads()
    list(pool.map(go_single, range(threads)))
    torch.set_num_threads(callers)
    return pool
