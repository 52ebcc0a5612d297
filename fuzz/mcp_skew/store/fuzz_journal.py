"""A lane's journal: a line of JSON for each input that it has kept, and for each of a peer's that it has played.

Each process appends to a file of its own. The journal only guides and attributes, so a line that a kill has cut
short is passed over, and an input without one is still played.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from mcp_skew.model.engine import Engine
from mcp_skew.store.fuzz_state import Lane


class Entry(NamedTuple):
    input: str
    """The name of its file."""
    engine: Engine
    at: float
    """When it was first played, in seconds since the epoch."""
    coarse: tuple[int, ...] = ()
    fine: tuple[int, ...] = ()
    digest: str = ""
    """These three say what the target did with an input that it has kept."""
    peer: str = ""
    """For a peer's input, the name of that lane."""
    pair: int | None = None
    """How the two disagreed on its coarse outcomes, if they did."""
    agrees: bool = False
    """True if they did just the same."""


class Journal:
    def __init__(self, lane: Lane) -> None:
        self._folder = lane.path / "journal"
        self._own = self._folder / f"{uuid4().hex}.jsonl"
        self._read: dict[Path, int] = {}

    def add(self, entry: Entry) -> None:
        self._folder.mkdir(exist_ok=True)
        with self._own.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry._asdict()) + "\n")

    def read_new(self) -> Iterator[Entry]:
        """Those that have been written since the last call."""
        for path in sorted(self._folder.glob("*.jsonl")):
            with path.open("rb") as file:
                file.seek(self._read.get(path, 0))
                lines, newline, _ = file.read().rpartition(b"\n")
            self._read[path] = self._read.get(path, 0) + len(lines + newline)
            for line in lines.splitlines():
                with suppress(ValueError, TypeError):
                    entry = Entry(**json.loads(line))
                    coarse, fine = (tuple(map(int, numbers)) for numbers in (entry.coarse, entry.fine))
                    name = Path(entry.input).name
                    yield entry._replace(
                        input=name, engine=Engine(entry.engine), at=float(entry.at), coarse=coarse, fine=fine
                    )
