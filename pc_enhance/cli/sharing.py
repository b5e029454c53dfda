"""Sharing a job's inputs among the processes that torchrun starts."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

#: One process may have a far longer bag than another.
_LONGEST_WAIT = timedelta(days=30)
_log = logging.getLogger(__name__)


@contextmanager
def sharing(uses_gpu: bool) -> Iterator[tuple[int, int]]:
    """Yields this process's number and the count of processes."""
    rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if size == 1 or "RANK" not in os.environ:
        yield 0, 1
        return
    _log.info("process %s of %s: taking one input in %s", rank + 1, size, size)
    import torch

    from pc_enhance.training import team

    if uses_gpu and torch.cuda.is_available():
        team.own_gpu()
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield rank, size
        return
    with team.joined():
        everyone = torch.distributed.new_group(timeout=_LONGEST_WAIT, backend="gloo")
        yield rank, size
        # torchrun stops all processes when one reports a bad file, so none leaves early.
        torch.distributed.barrier(everyone)
