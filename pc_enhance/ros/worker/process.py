"""The node's handle on one worker process."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import numpy as np

from pc_enhance.ros.worker.protocol import Failed, Frame, Start
from pc_enhance.ros.worker.shared_buffer import SharedBuffer

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
#: A process stuck in a GPU driver may outlast SIGKILL, and must not hold up the node.
EXIT_WAIT = 0.2


class WorkerProcess:
    """Create it on a thread that lasts: the worker dies with that thread.

    `wake` is called on another thread, whenever there is something to `receive`.
    """

    def __init__(self, start: Start, threads: int, wake: Callable[[], None]) -> None:
        self._buffers = [SharedBuffer() for _ in range(3)]
        self._orders, self.inputs, self.outputs = self._buffers
        self._connection, theirs = Pipe()
        descriptors = [theirs.fileno(), *(buffer.descriptor for buffer in self._buffers)]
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
        # Not a SimpleQueue, whose `get` with a short timeout can block for ever in Python 3.10.
        self._received: queue.Queue[object] = queue.Queue()
        self._wake = wake
        # A descriptor of its own: if the worker outlasts `kill`, the other's number is used again.
        channel = Connection(os.dup(self._connection.fileno()))
        self._reader = threading.Thread(target=self._read, args=[channel], daemon=True)
        self._reader.start()
        self.send(start)

    def send(self, message: Start | Frame) -> None:
        # Only its length goes down the channel, which many boxes would fill until it blocked.
        order = np.frombuffer(pickle.dumps(message), np.uint8)
        self._orders.write_bytes(order)
        with suppress(ConnectionError):  # `receive` reports the death.
            self._connection.send(len(order))

    def receive(self, timeout: float) -> object | None:
        """The worker's next message, `Failed` if it has died, or None after `timeout` seconds."""
        try:
            return self._received.get(timeout=timeout)
        except queue.Empty:
            return None

    def kill(self, wait: bool) -> None:
        """End the worker and whatever it started, such as a compiler."""
        self._wake = lambda: None
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._reader.join(EXIT_WAIT if wait else 0)
        self._release()

    def _read(self, channel: Connection) -> None:
        with channel, suppress(EOFError, OSError):
            while True:
                self._pass_on(channel.recv())
        code = self._process.wait()
        if code < 0:
            cause = f"the worker was ended by signal {-code} ({signal.strsignal(-code)})"
        else:
            cause = f"the worker exited with status {code}"
        self._pass_on(Failed(cause))

    def _pass_on(self, message: object) -> None:
        self._received.put(message)
        self._wake()

    def _release(self) -> None:
        self._connection.close()
        for buffer in self._buffers:
            buffer.close()
