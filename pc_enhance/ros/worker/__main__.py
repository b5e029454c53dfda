"""The worker process: builds the pipeline, then answers one frame at a time."""

import ctypes
import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from pc_enhance.allocator import reuse_large_blocks
from pc_enhance.errors import PcEnhanceError
from pc_enhance.ros.worker.protocol import Failed, Log
from pc_enhance.ros.worker.runner import Runner
from pc_enhance.ros.worker.shared_buffer import SharedBuffer

PR_SET_PDEATHSIG = 1
logger = logging.getLogger("pc_enhance")


class Forwarder(logging.Handler):
    def __init__(self, send: Callable[[object], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(Log(record.levelno, self.format(record)))


def serve(
    connection: Connection, orders: SharedBuffer, inputs: SharedBuffer, outputs: SharedBuffer
) -> None:
    sending = threading.Lock()  # Any thread may log.

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    def receive() -> Any:
        return pickle.loads(orders.read(np.dtype(np.uint8), (connection.recv(),)).data)

    logger.addHandler(Forwarder(send))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        runner = Runner(receive(), send)
        while True:
            send(runner.answer(receive(), inputs, outputs))
    except PcEnhanceError as error:
        send(Failed(str(error)))
    except Exception as error:
        logger.exception("The worker failed")
        send(Failed(f"{type(error).__name__}: {error}"))


def main() -> None:
    node_pid, channel, *buffers = map(int, sys.argv[1:])
    # The kernel ends the worker with the node, even in a call that never returns.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != node_pid:
        return
    # A compiler that held the channel open would hide the worker's death.
    os.set_inheritable(channel, False)
    reuse_large_blocks()
    with suppress(ConnectionError):  # The node has gone.
        serve(Connection(channel), *map(SharedBuffer, buffers))


if __name__ == "__main__":
    main()
