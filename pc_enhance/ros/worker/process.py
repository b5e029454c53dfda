"""The node's handle on one worker process."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe

from pc_enhance.ros.worker.protocol import Failed, Frame, Start
from pc_enhance.ros.worker.shared_buffer import SharedBuffer

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
#: A process stuck in a GPU driver may outlast SIGKILL, and must not hold up the node.
EXIT_WAIT = 0.2


class WorkerProcess:
    """Create it on a thread that lasts: the worker dies with that thread."""

    def __init__(self, start: Start, threads: int) -> None:
        self.inputs, self.outputs = SharedBuffer(), SharedBuffer()
        self._connection, theirs = Pipe()
        descriptors = [theirs.fileno(), self.inputs.descriptor, self.outputs.descriptor]
        environment = os.environ | {name: str(threads) for name in THREAD_VARIABLES if threads}
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __package__, *map(str, [os.getpid(), *descriptors])],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the node, which then ends the worker.
            )
        except OSError:
            self._release()
            raise
        finally:
            theirs.close()
        self.pid = self._process.pid
        self.send(start)

    def send(self, message: Start | Frame) -> None:
        with suppress(ConnectionError):  # `receive` reports the death.
            self._connection.send(message)

    def receive(self, timeout: float) -> object | None:
        """The worker's next message, `Failed` if it has died, or None after `timeout` seconds."""
        try:
            return self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            code = self._exit_code()
        if code is not None and code < 0:
            return Failed(f"the worker was ended by signal {-code} ({signal.strsignal(-code)})")
        return Failed(f"the worker exited with status {code}")

    def kill(self) -> None:
        """End the worker and whatever it started, such as a compiler."""
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._exit_code()
        self._release()

    def _exit_code(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_WAIT)
        return self._process.returncode

    def _release(self) -> None:
        self._connection.close()
        self.inputs.close()
        self.outputs.close()
