"""Stopping on Ctrl-C."""

import signal
from threading import Event
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop_event() -> Event:
    """Set by the first signal."""
    stopping = Event()

    def stop(*_: Any) -> None:
        # Under `ros2 launch`, one Ctrl-C can arrive twice. The second must not cut cleanup short.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        stopping.set()

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    return stopping
