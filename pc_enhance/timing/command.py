"""Running the command in this process, so that its inner times can be seen."""

import runpy
import sys
from unittest.mock import patch


def run_command(*arguments: object) -> None:
    """As `python -m pc_enhance` does. If it fails, so does this process."""
    with patch.object(sys, "argv", ["pc_enhance", *map(str, arguments)]):
        try:
            runpy.run_module("pc_enhance", run_name="__main__")
        except SystemExit as end:
            if end.code:
                raise


def as_options(settings: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
