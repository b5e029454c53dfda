"""Sharing a frame among CPU cores in a few large tasks.

torch's own threads meet at a barrier after each of a frame's thousand small operations. When
another process holds a core, each barrier waits for the scheduler, and a frame takes seconds.
"""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier, local
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

#: More would only queue for Python's interpreter lock.
_MOST_THREADS = 8
_GRAIN = 1024
#: On a pool's threads, `size` is the pool's.
_crew = local()


def on_cores(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """`function` of each task, in inference mode, on as many single threads as torch may use."""
    threads, function = thread_count(), torch.inference_mode()(function)
    if threads == 1:
        return list(map(function, tasks))
    pool = _pool(threads, os.getpid())
    if not hasattr(_crew, "size"):
        return list(pool.map(function, tasks))
    # One of the crew takes every task that no other has begun, so it never waits for an idle one.
    first, *others = tasks
    futures = [pool.submit(function, task) for task in others]
    results = [function(first)]
    own = {i: function(others[i]) for i in reversed(range(len(others))) if futures[i].cancel()}
    return results + [own[i] if i in own else future.result() for i, future in enumerate(futures)]


def on_one_core(function: Callable[..., R], *arguments: object) -> R:
    """Within it `on_cores` still shares work, with fewer threads to wake."""
    return on_cores(lambda given: function(*given), [arguments])[0]


def conduct(device: torch.device, work: Callable[[], R]) -> R:
    """`work` on one core; but a GPU's stays on this thread, which owns its stream."""
    return on_one_core(work) if device.type == "cpu" else torch.no_grad()(work)()


def shares(rows: int) -> list[slice]:
    """One for each thread, or fewer if there are few rows."""
    count = max(1, min(thread_count(), rows // _GRAIN))
    return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def even_share(rows: int, most: int, grain: int) -> int:
    """The rows in each task, in grains and at most `most`, that keep the threads equally busy."""
    tasks = thread_count() * math.ceil(rows / (most * thread_count()))
    return min(most, grain * math.ceil(rows / tasks / grain))


def thread_count() -> int:
    return getattr(_crew, "size", None) or min(torch.get_num_threads(), _MOST_THREADS)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork does not inherit threads."""
    pool, everyone = ThreadPoolExecutor(threads, "pc_enhance"), Barrier(threads)
    # pykdtree brings an OpenMP of its own.
    openmp = ThreadpoolController().select(user_api="openmp")

    def go_single(_: int) -> None:
        torch.get_num_threads()  # A thread's first call resets its count, so that comes first.
        torch.set_num_threads(1)
        openmp.limit(limits=1)
        _crew.size = threads
        everyone.wait()

    # The count is each thread's own, but the last one set is also the default for new threads.
    callers = torch.get_num_threads()
    list(pool.map(go_single, range(threads)))
    torch.set_num_threads(callers)
    return pool
