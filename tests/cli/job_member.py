"""One of torchrun's processes: runs commands given as JSON, and logs the outputs that it writes."""

import json
import os
import sys
import time
from pathlib import Path

from torch import distributed

from pc_enhance.cli.main import main
from pc_enhance.io.jobs.journal import Journal

if __name__ == "__main__":
    meeting, commands = json.loads(sys.argv[1])
    # torch's default store listens on every interface, so the processes meet in a file.
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    distributed.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=size)

    def log(journal, target, recipe):
        with Path(f"{rank}.log").open("a") as file:
            print(target.name, file=file, flush=True)
        time.sleep(rank * 1.5 * (target.name == "000001.bin"))

    Journal.add = log
    sys.exit(max([main(command) for command in commands]))
