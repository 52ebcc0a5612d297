#!/usr/bin/env python3
"""Fuzz mcp-skew's own parsers: line framing, SSE and case files. Takes libFuzzer's flags."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hypothesis_mcp", "mcp_skew"]):
    from mcp_skew.protocol.framing import Lines
    from mcp_skew.protocol.sse import Blocks
    from mcp_skew.store import corpus
    from mcp_skew.textfiles import UnreadableFile
    from mcp_skew.triage.readable import steps_of

# Its module imports every rule, which is slow to instrument and never runs here.
from mcp_skew.triage.check import expectation

atheris.instrument_func(expectation)

_LIMIT = 20


def framing(data: bytes, cut: int) -> None:
    """Lines are the same however the stream is cut."""
    lines = Lines(_LIMIT)
    got = [line for start in range(0, len(data), cut) for line in lines.feed(data[start : start + cut])]
    assert got == [line if len(line) <= _LIMIT else None for line in data.split(b"\n")[:-1]]


def sse(data: bytes, cut: int) -> None:
    """So are events."""
    blocks = Blocks()
    got = [block for start in range(0, len(data), cut) for block in blocks.feed(data[start : start + cut])]
    assert got == list(Blocks().feed(data))


def case_file(data: bytes, path: Path) -> None:
    """A file is refused with a message, or else can be shown, written and read back the same."""
    path.write_bytes(data)
    try:
        saved = corpus.load(path)
    except UnreadableFile:
        return
    steps_of(saved.case)
    expectation(saved, "a", "mcp", "1.0")
    path.write_text(saved.text())
    assert corpus.load(path) == saved


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def test_one_input(data: bytes) -> None:
            cut = 1 + len(data) % 7
            framing(data, cut)
            sse(data, cut)
            if b"{" in data[:8]:
                case_file(data, Path(scratch, "case.json"))

        atheris.Setup(sys.argv, test_one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
