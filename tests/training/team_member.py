"""Runs `pc_enhance` commands, given as JSON, as one of torchrun's processes."""

import json
import os
import sys
from functools import partial
from pathlib import Path

from torch import distributed

from pc_enhance.cli.main import main
from pc_enhance.training import learner, team

if __name__ == "__main__":
    meeting, commands = json.loads(sys.argv[1])
    # Rounding to 16 bits depends on how a batch is split, and would hide real differences.
    learner.has_native_bfloat16 = lambda: False
    # torch's default store listens on every interface, so the processes meet in a file.
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    distributed.init_process_group = partial(
        distributed.init_process_group, init_method=f"file://{meeting}", rank=rank, world_size=size
    )
    with team.joined():
        print(f"statuses {[main(command) for command in commands]}\n", end="")
    threads = [name.read_text() for name in Path("/proc/self/task").glob("*/comm")]
    assert not any("gloo" in name for name in threads), "they could abort the exit"
