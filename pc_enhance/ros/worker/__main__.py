"""The worker process: builds the pipeline, then answers one frame at a time."""

import ctypes
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

from pc_enhance.errors import CloudError, PcEnhanceError
from pc_enhance.ros.allocator import reuse_large_blocks
from pc_enhance.ros.worker.protocol import Done, Failed, Frame, Loading, Log, Ready, Refused, Start
from pc_enhance.ros.worker.shared_buffer import SharedBuffer

PR_SET_PDEATHSIG = 1
logger = logging.getLogger("pc_enhance")


class Forwarder(logging.Handler):
    def __init__(self, send: Callable[[object], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(Log(record.levelno, self.format(record)))


def serve(connection: Connection, inputs: SharedBuffer, outputs: SharedBuffer) -> None:
    sending = threading.Lock()  # Any thread may log.

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    logger.addHandler(Forwarder(send))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        start: Start = connection.recv()
        pipeline = resolve_name(start.pipeline)(**start.settings)
        pipeline.warm_up()
        pipeline.on_loading = lambda: send(Loading())
        send(Ready(pipeline.backend_name))
        while True:
            send(answer(pipeline, connection.recv(), inputs, outputs))
    except PcEnhanceError as error:
        send(Failed(str(error)))
    except Exception as error:
        logger.exception("The worker failed")
        send(Failed(f"{type(error).__name__}: {error}"))


def answer(
    pipeline: Any, frame: Frame, inputs: SharedBuffer, outputs: SharedBuffer
) -> Done | Refused:
    try:
        result = pipeline.run(inputs.read(frame.dtype, frame.shape), **frame.arguments)
    except CloudError as error:
        return Refused(str(error))
    outputs.write(result.points)
    return Done(len(result.points), result.n_measured, result.model, result.reason)


def main() -> None:
    node_pid, channel, inputs, outputs = map(int, sys.argv[1:])
    # The kernel ends the worker with the node, even in a call that never returns.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != node_pid:
        return
    # A compiler that held the channel open would hide the worker's death.
    os.set_inheritable(channel, False)
    reuse_large_blocks()
    with suppress(ConnectionError):  # The node has gone.
        serve(Connection(channel), SharedBuffer(inputs), SharedBuffer(outputs))


if __name__ == "__main__":
    main()
