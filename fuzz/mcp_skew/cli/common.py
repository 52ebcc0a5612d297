"""What the commands share: exit statuses, argument types and the console."""

import argparse
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

from rich.console import Console

from mcp_skew.execution.workers import default_count
from mcp_skew.report.files import RENDERERS

CLEAN: Final = 0
FINDINGS: Final = 1
UNUSABLE: Final = 2
INTERRUPTED: Final = 130


class UsageError(Exception):
    """The command cannot be carried out as given. The message says why."""


def console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(highlight=False, markup=False, emoji=False)


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return whole_number


def seconds(text: str) -> float:
    if not math.isfinite(value := float(text)) or not 0 < value <= 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0, up to a million")
    return value


def report_path(text: str) -> Path:
    """Checked before the run, so that its results are not lost after it."""
    path = Path(text)
    if path.suffix.lower() not in RENDERERS:
        raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(RENDERERS)}")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise argparse.ArgumentTypeError(f"{text!r} cannot be written as a file")
    return path


def add_workers(parser: argparse.ArgumentParser) -> None:
    about = "processes (default here: %(default)s)"
    parser.add_argument("--workers", type=at_least(1), default=default_count(), metavar="N", help=about)


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    about = "work on a Dask cluster in place of --workers, as in tcp://HOST:8786"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=about)
