"""A node in a process of its own."""

import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from pc_enhance.errors import PcEnhanceError

UPSAMPLE_NODE = (sys.executable, "-m", "pc_enhance.ros.upsample_node")
STOP_SECONDS = 20.0


def node_command(
    namespace: str, parameters: Mapping[str, Any], executable: Sequence[str] = UPSAMPLE_NODE
) -> list[str]:
    """Starts a node with all its topics in `namespace`, its diagnostics included."""
    command = [*executable, "--ros-args", "-r", f"__ns:={namespace}"]
    command += ["-r", f"/diagnostics:={namespace}/diagnostics"]
    for name, value in parameters.items():
        if isinstance(value, tuple | list):
            # ROS refuses a list of mixed types.
            value = [item if isinstance(item, str) else float(item) for item in value]
        if value is not None:
            listed = yaml.safe_dump([value], default_flow_style=True, width=sys.maxsize).strip()
            command += ["-p", f"{name}:={listed[1:-1]}"]
    return command


class NodeProcess:
    """A context manager, which stops the process on leaving."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="pc_enhance_")
        self._output = Path(self._folder.name, "output")
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                command,
                env={**environment, "ROS_LOG_DIR": self._folder.name},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    @property
    def log(self) -> str:
        return self._output.read_text(errors="replace")

    def check_running(self) -> None:
        if (status := self.process.poll()) is not None:
            lines = self.log.strip().splitlines()
            cause = next((line for line in lines if line.startswith("[ERROR]")), lines[-1:])
            raise PcEnhanceError(f"the node exited with status {status}: {''.join(cause)}")

    def stop(self) -> int:
        """Stop it as Ctrl-C would, and return its exit status."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def __enter__(self) -> "NodeProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()


def memory_mb(pid: object, figure: str) -> float:
    """A `figure` of /proc/PID/status, in units of 10^6 bytes. NaN for a process that has gone."""
    status = Path(f"/proc/{pid}/status")
    found = re.search(rf"{figure}:\s*(\d+) kB", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else float("nan")
