"""Read a user's text file, however an editor or a shell saved it, and write files atomically."""

import json
import os
from pathlib import Path
from typing import Final

MAX_BYTES: Final = 16 * 2**20


class UnreadableFile(Exception):
    """The message names the file and the cause."""


def read_text(path: str | os.PathLike[str], *, limit: int = MAX_BYTES, errors: str = "strict") -> str:
    """The file's text, with no byte order mark and with `\\n` ending its lines."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UnreadableFile(f"could not read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise UnreadableFile(f"{path} is larger than the limit of {limit:,} bytes")
    try:
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        encoding = error.encoding.upper()
        raise UnreadableFile(f"{path}, line {line}, is not {encoding}; save it as UTF-8") from None
    if "\0" in text:
        raise UnreadableFile(f"{path} holds NUL bytes, so it is not text; save it as UTF-8")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        scratch.write_bytes(data)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
