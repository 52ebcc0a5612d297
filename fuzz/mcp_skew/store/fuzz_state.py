"""A fuzzing job's state on disk. Every file is written whole, so a killed job resumes with nothing lost.

state.json                  the format number
findings/ID.json            shrunk, and confirmed or with a schedule: ordinary cases
TARGET/VARIANT/corpus/      the inputs that reached new coverage or a new outcome
TARGET/VARIANT/journal/     where each of them came from; see `fuzz_journal.py`
TARGET/VARIANT/leads/       what the rules saw while fuzzing, and inputs on which a worker died
TARGET/VARIANT/background/  what background tasks raised
TARGET/VARIANT/errors/      where the harness itself failed
TARGET/VARIANT/swept        how many cases of the sweep have been played
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, NamedTuple

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.steps import member
from hypothesis_mcp.jsontext import Json, get, items, parse
from mcp_skew.model.engine import Engine, Sighting
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import DEFAULT_MODE, Role, Variant
from mcp_skew.textfiles import UnreadableFile, read_text, write_atomically

FORMAT: Final = 1
_SWEPT = "swept"
_ENGINES = {engine.value: engine for engine in Engine}


# What an input or a lead is taken to have where the state does not say.
UNRECORDED: Final = Sighting((0.0,), Engine.STATE)
MANY_DEFECTS: Final = 9


class Lead(NamedTuple):
    """A failure that a lane has seen, and that no real process has yet been asked to show."""

    failure: Failure
    case: Case
    first: Sighting
    defects: int
    """How many things are wrong with its input."""

    def without_schedule(self) -> "Lead":
        return self._replace(case=replace(self.case, schedule=b""))


def engine_of(killer: Path) -> Engine:
    """Of the file of an input on which a process died. One that libFuzzer has named does not say."""
    return _ENGINES.get(killer.name.rpartition("-")[2], Engine.STATE)


def name_of(data: bytes) -> str:
    """Of the file that holds an input, as libFuzzer names it."""
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


@dataclass(frozen=True)
class Lane:
    """One variant of one target."""

    path: Path

    @property
    def name(self) -> str:
        """It tells the lanes of one variant apart."""
        return self.path.parent.name

    @property
    def corpus(self) -> Path:
        return self.path / "corpus"

    @property
    def leads(self) -> Path:
        return self.path / "leads"

    def has_input(self, name: str) -> bool:
        return os.path.exists(f"{self.path}/corpus/{name}")

    def inputs(self) -> Iterator[bytes]:
        for path in sorted(self.corpus.glob("[!.]*")):
            with suppress(FileNotFoundError):  # A smaller one has taken its place.
                yield path.read_bytes()

    def add_input(self, data: bytes) -> None:
        write_atomically(self.corpus / name_of(data), data)

    def swept(self) -> int:
        stored = parse(path.read_bytes()) if (path := self.path / _SWEPT).exists() else 0
        return max(stored, 0) if type(stored) is int else 0

    def note_swept(self, cases: int) -> None:
        write_atomically(self.path / _SWEPT, str(cases))

    def made(self) -> "Lane":
        for folder in (self.corpus, self.leads):
            folder.mkdir(parents=True, exist_ok=True)
        return self

    def files(self) -> dict[str, bytes]:
        """All that a process elsewhere needs to go on from here, by relative path."""
        paths = (path for path in self.path.rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(self.path)): path.read_bytes() for path in paths}

    def add(self, files: dict[str, bytes]) -> None:
        # That count comes last, as it vouches for the rest.
        for name in sorted(files, key=_SWEPT.__eq__):
            write_atomically(self.path / name, files[name])

    def counts(self, pid: int) -> Path:
        return self.path / f".tally-{pid}.json"

    def current(self, pid: int) -> Path:
        """The input that a process is playing, in case it dies without a word.

        Two bytes of length come before it, and a line with its engine after it.
        """
        return self.path / f".current-{pid}"

    def write_last_input(self, pid: int) -> None:
        if self.current(pid).exists():
            kept = self.current(pid).read_bytes()
            if data := kept[2 : 2 + int.from_bytes(kept[:2])]:
                engine = kept[2 + len(data) :].partition(b"\n")[0].decode(errors="replace")
                name = f"exit-{hashlib.sha256(data).hexdigest()[:16]}" + f"-{engine}" * (engine in _ENGINES)
                (self.leads / name).write_bytes(data)

    def killers(self) -> set[bytes]:
        """The inputs on which a process has died."""
        return {path.read_bytes() for path in self.leads.glob("[!.]*") if path.suffix != ".json"}

    def write_lead(self, lead: Lead) -> None:
        """An ordinary case file, with what else it takes to know its cause again."""
        one, first = lead.failure, {"engine": lead.first.engine, "seen_at": lead.first.at[0]}
        more: dict[str, Json] = {
            "traits": sorted(one.cause.traits),
            "method": one.method,
            "echo_of": one.hidden_by,
        }
        more |= {"is_absence": one.is_absence, "item": one.cause.item, "defects": lead.defects}
        text = SavedCase.showing(one, lead.case).text(more | first)
        write_atomically(self.leads / f"{one.cause.id}.json", text)

    def read_lead(self, path: Path) -> Lead:
        """Raises ValueError or UnreadableFile."""
        stored = json.loads(read_text(path))
        saved = SavedCase.from_json(stored)
        traits = frozenset(map(str, items(stored, "traits")))
        case, item = saved.case, member(stored, "item", "string", "")
        cause = Cause(
            saved.rule, Verdict(saved.verdict or ""), saved.key, traits, case.transport, case.role, item=item
        )
        texts = (saved.summary, saved.expected, saved.observed, saved.cite)
        more = stored.get("echo_of"), stored.get("is_absence", True) is True
        at = stored.get("seen_at")
        first = Sighting((at,), Engine(stored.get("engine"))) if isinstance(at, int | float) else UNRECORDED
        defects = member(stored, "defects", "integer", MANY_DEFECTS)
        return Lead(Failure(cause, stored.get("method"), *texts, *more), case, first, defects)

    def readable_leads(self) -> Iterator[Lead]:
        for path in self.leads.glob("[!.]*.json"):
            with suppress(ValueError, UnreadableFile):  # The job names it.
                yield self.read_lead(path)

    def write_background(self, place: str, exception: str, traceback: str, case: Case) -> None:
        text = SavedCase(case, summary=exception).text({"traceback": traceback[-8000:].splitlines()})
        write_atomically(self.path / "background" / f"{_slug(place)}.json", text)

    def write_error(self, place: str, traceback: str, data: bytes) -> Path:
        write_atomically(
            path := self.path / "errors" / f"{_slug(place)}.txt", f"{traceback}\nThe last input: {data!r}\n"
        )
        return path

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

    @property
    def has_errors(self) -> bool:
        return any(self.path.glob("*/*/errors/*"))

    def lane(self, target: str, variant: Variant) -> Lane:
        """Its folder is named as in `http`, `http-stateless` or `stdio-client`."""
        words = (variant.transport, variant.role, variant.mode)
        name = "-".join(word for word in words if word not in (Role.SERVER, DEFAULT_MODE))
        return Lane(self.path.absolute() / _slug(target) / name).made()


def _slug(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9.]+', '-', text)[-40:].strip('-.')}-{digest}"
