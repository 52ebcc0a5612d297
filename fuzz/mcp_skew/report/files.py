"""Write reports to files, in the format that each one's extension names."""

import os
from collections.abc import Callable
from pathlib import Path

from mcp_skew.engines.campaign import Report
from mcp_skew.report import as_json

RENDERERS: dict[str, Callable[[Report], str]] = {".json": as_json.render}


def write_report(report: Report, path: Path) -> None:
    write_atomically(path, RENDERERS[path.suffix.lower()](report))


def write_atomically(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
