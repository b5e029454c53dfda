"""A node's log, by the levels of Python's logging module."""

import logging
import time
from typing import Any

REPEAT_SECONDS = 10.0


class NodeLog:
    def __init__(self, ros_logger: Any) -> None:
        self._logger = ros_logger
        self._quiet_until: dict[str, float] = {}

    def write(self, level: int, text: str) -> None:
        # rclpy allows only one severity at each call site.
        if level >= logging.ERROR:
            self._logger.error(text)
        elif level >= logging.WARNING:
            self._logger.warning(text)
        else:
            self._logger.info(text)

    def warn(self, subject: str, text: str, every: float = REPEAT_SECONDS) -> None:
        """Warn, unless there was a warning on `subject` in the last `every` seconds."""
        now = time.monotonic()
        if now >= self._quiet_until.get(subject, now):
            self._quiet_until[subject] = now + every
            self.write(logging.WARNING, text)
