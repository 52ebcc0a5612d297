"""A fuzzing job's state on disk. Every file is written whole, so a killed job resumes with nothing lost.

state.json                    the format number
findings/ID.json              confirmed and shrunk: ordinary cases
TARGET/TRANSPORT/corpus/      the inputs that reached new coverage
TARGET/TRANSPORT/leads/       what the rules saw in process, and inputs on which a worker died
TARGET/TRANSPORT/background/  what background tasks raised
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import Json, get, items, parse
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.textfiles import UnreadableFile, read_text, write_atomically

FORMAT: Final = 1


@dataclass(frozen=True)
class Lane:
    """One target on one transport."""

    path: Path

    @property
    def corpus(self) -> Path:
        return self.path / "corpus"

    @property
    def leads(self) -> Path:
        return self.path / "leads"

    @property
    def seeded(self) -> Path:
        """Exists once every seed has been played."""
        return self.path / "seeded"

    def made(self) -> "Lane":
        for folder in (self.corpus, self.leads):
            folder.mkdir(parents=True, exist_ok=True)
        return self

    def files(self) -> dict[str, bytes]:
        """All that a process elsewhere needs to go on from here, by relative path."""
        paths = (path for path in self.path.rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(self.path)): path.read_bytes() for path in paths}

    def add(self, files: dict[str, bytes]) -> None:
        # The mark comes last, as it vouches for the rest.
        for name in sorted(files, key=lambda name: name == self.seeded.name):
            write_atomically(self.path / name, files[name])

    def counts(self, pid: int) -> Path:
        return self.path / f".tally-{pid}.json"

    def current(self, pid: int) -> Path:
        """The input that a process is playing, after two bytes of length, in case it dies without a word."""
        return self.path / f".current-{pid}"

    def write_last_input(self, pid: int) -> None:
        if self.current(pid).exists():
            kept = self.current(pid).read_bytes()
            if data := kept[2 : 2 + int.from_bytes(kept[:2])]:
                (self.leads / f"exit-{hashlib.sha256(data).hexdigest()[:16]}").write_bytes(data)

    def killers(self) -> set[bytes]:
        """The inputs on which a process has died."""
        return {path.read_bytes() for path in self.leads.glob("[!.]*") if path.suffix != ".json"}

    def write_lead(self, one: Failure, case: Case) -> None:
        """An ordinary case file, with what else it takes to know its cause again."""
        more = {"traits": sorted(one.cause.traits), "method": one.method, "echo_of": one.hidden_by}
        text = SavedCase.showing(one, case).text(more | {"is_absence": one.is_absence})
        write_atomically(self.leads / f"{one.cause.id}.json", text)

    def read_lead(self, path: Path) -> tuple[Failure, Case]:
        """Raises ValueError or UnreadableFile."""
        stored = json.loads(read_text(path))
        saved = SavedCase.from_json(stored)
        traits = frozenset(map(str, items(stored, "traits")))
        cause = Cause(saved.rule, Verdict(saved.verdict or ""), saved.key, traits, saved.case.transport)
        texts = (saved.summary, saved.expected, saved.observed, saved.cite)
        more = stored.get("echo_of"), stored.get("is_absence", True) is True
        return Failure(cause, stored.get("method"), *texts, *more), saved.case

    def write_background(self, place: str, exception: str, traceback: str, case: Case) -> None:
        text = SavedCase(case, summary=exception).text({"traceback": traceback[-8000:].splitlines()})
        write_atomically(self.path / "background" / f"{_slug(place)}.json", text)

    def background(self) -> Iterator[Json]:
        for path in sorted((self.path / "background").glob("*.json")):
            yield {"exception": str(get(parse(path.read_bytes()), "summary")), "case": str(path)}


@dataclass(frozen=True)
class State:
    path: Path

    def open(self) -> None:
        """Make the folder, or check the one that is there. Raises UnreadableFile."""
        marker = self.path / "state.json"
        try:
            if marker.exists():
                number = get(parse(read_text(marker).encode()), "format")
                if number != FORMAT:
                    found = f"has format {number}" if type(number) is int else "is damaged"
                    raise UnreadableFile(f"{marker} {found}; this release reads format {FORMAT}")
            elif self.path.exists() and any(not p.name.startswith(".") for p in self.path.iterdir()):
                raise UnreadableFile(f"{self.path} holds other files; --state needs a folder of its own")
            else:
                write_atomically(marker, json.dumps({"format": FORMAT}) + "\n")
        except OSError as error:
            raise UnreadableFile(f"could not use {self.path}: {error.strerror}") from None

    @property
    def findings(self) -> Path:
        return self.path / "findings"

    def lane(self, target: str, transport: str) -> Lane:
        return Lane(self.path.absolute() / _slug(target) / transport).made()


def _slug(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9.]+', '-', text)[-40:].strip('-.')}-{digest}"
