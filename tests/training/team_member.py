"""Runs `pc_enhance` commands, given as JSON, in one process or as one of torchrun's."""

import json
import os
import sys

from torch import distributed

from pc_enhance.cli.main import main
from pc_enhance.training import learner

if __name__ == "__main__":
    meeting, commands = json.loads(sys.argv[1])
    # Rounding to 16 bits depends on how a batch is split, and would hide real differences.
    learner.has_native_bfloat16 = lambda: False
    # torch's default store listens on every interface, so the processes meet in a file.
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    distributed.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=size)
    print(f"statuses {[main(command) for command in commands]}\n", end="")
    distributed.destroy_process_group()
