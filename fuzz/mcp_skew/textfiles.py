"""Read a user's text file, however an editor or a shell saved it, and write one whole."""

import codecs
import os
from pathlib import Path
from typing import Final

MAX_BYTES: Final = 16 * 2**20
# UTF-32 comes first, as its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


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
    encoding = _encoding(data)
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise UnreadableFile(f"{path}, line {line}, is not {encoding.upper()}; save it as UTF-8") from None
    if "\0" in text:
        raise UnreadableFile(f"{path} holds NUL bytes, so it is not text; save it as UTF-8")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of a first character that is ASCII.
    if data[:2].count(0) == 1:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
