"""What the commands share: exit statuses, the usage error and the console."""

import os
import shutil
from pathlib import Path
from typing import Final

from rich.console import Console

from mcp_skew.report.terminal.page import Page

CLEAN: Final = 0
FINDINGS: Final = 1
UNUSABLE: Final = 2
INTERRUPTED: Final = 130

_PIPED_SIZE = (100, 24)


class UsageError(Exception):
    """The command cannot be carried out as given. The message says why."""


def console(*, stderr: bool = False) -> Console:
    # Rich would take the width of any stream that is a terminal, so a file would vary with the window.
    width, height = shutil.get_terminal_size(_PIPED_SIZE)
    return Console(stderr=stderr, width=width, height=height, highlight=False, markup=False, emoji=False)


def say(text: str, style: str = "", *, stderr: bool = False) -> None:
    """Print a message, wrapped to the terminal. Redact it first, as a line break can split a secret."""
    page = Page((out := console(stderr=stderr)).width)
    page.message(text, style)
    page.print(out)


def is_writable(path: Path) -> bool:
    """True if a file can be written there, once any missing folders are made."""
    folder = next((parent for parent in path.absolute().parents if parent.exists()), path)
    return not path.is_dir() and folder.is_dir() and os.access(folder, os.W_OK)
