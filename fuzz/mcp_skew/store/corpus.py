"""Saved cases on disk: the shipped corpus, a user's folders, and the findings of recent runs."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import jsonyx
from jsonyx.allow import COMMENTS, SURROGATES, TRAILING_COMMA

from hypothesis_mcp.case import DEFAULT_MODE, Case
from hypothesis_mcp.jsontext import MAX_DEPTH, deeper_than, encode
from mcp_skew.model.saved_case import SavedCase, mistyped_keys, nearest
from mcp_skew.oracle import compare
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.rules import RULES
from mcp_skew.targets import cache
from mcp_skew.targets.families import adapters
from mcp_skew.textfiles import UnreadableFile, read_text, write_atomically

_ID = re.compile(r"[a-z0-9-]+-[0-9a-f]{8}")
_JSON_EXTENSIONS = COMMENTS | TRAILING_COMMA | SURROGATES


@dataclass(frozen=True)
class CaseFile:
    path: Path
    saved: SavedCase
    notes: tuple[str, ...] = ()
    """On what the file holds that is probably a mistake."""


def shipped() -> Path:
    """The shipped corpus: inside the package in a wheel, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "corpus" if (package / "corpus").is_dir() else package.parents[1] / "corpus"


def recent() -> Path:
    """Where every run leaves its findings, so that a printed id can be replayed."""
    return cache.root() / "findings"


def load(path: Path) -> SavedCase:
    return read(path).saved


def read(path: Path) -> CaseFile:
    """Raises UnreadableFile, which names the file and the cause."""
    if _ID.fullmatch(str(path)) and not path.exists():
        raise UnreadableFile(
            f"no finding {path} is known here, as an id is kept only on the machine that found it; "
            "run again, or keep the case with --save DIR and give its file"
        )
    try:
        stored = jsonyx.loads(read_text(path), allow=_JSON_EXTENSIONS)
        if deeper_than(json.dumps(stored).encode(), MAX_DEPTH):
            raise RecursionError
        saved = SavedCase.from_json(stored)
    except jsonyx.JSONSyntaxError as error:
        hint = "; use send_text for such bytes" if re.search("NaN|Infinity", error.msg) else ""
        raise UnreadableFile(f"{path}, line {error.lineno}, is not JSON: {error.msg}{hint}") from None
    except RecursionError:
        raise UnreadableFile(f"{path}: nested deeper than {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise UnreadableFile(f"{path}: {error}") from None
    if saved.rule not in ("", compare.RULE, *RULES):
        raise UnreadableFile(f"{path}: the rule {saved.rule!r} is unknown to this release")
    if not saved.case.steps:
        raise UnreadableFile(f"{path}: it has no steps")
    notes = list(mistyped_keys(stored))
    if (mode := stored.get("mode", DEFAULT_MODE)) != DEFAULT_MODE:
        modes = sorted({one.mode for one in adapters()})
        # Format 1 is older than modes, so a value that is like none of them is a member of the file's owner.
        if not (isinstance(mode, str) and nearest(mode, modes)):
            notes.append(f'"mode" is ignored, as {show(encode(mode))} is none of {", ".join(modes)}')
            saved = replace(saved, case=replace(saved.case, mode=DEFAULT_MODE))
        elif problem := _problem_with_mode(saved.case):
            raise UnreadableFile(f"{path}: {problem}")
    return CaseFile(path, saved, tuple(notes))


def _problem_with_mode(case: Case) -> str | None:
    """Why no target could ever play a case in its mode, which would let a mistake pass as "not applicable"."""
    own = [one for one in adapters() if one.role == case.role]
    if not (transports := {one.transport for one in own if one.mode == case.mode}):
        known = ", ".join(sorted({one.mode for one in own}))
        return f"no reference {case.role} has the mode {case.mode!r}; known: {known}"
    if case.transport not in transports:
        return f'the mode {case.mode} needs "transport": "{min(transports)}"'
    return None


def locate(text: str) -> Path:
    """The file that `text` names, as a path, or as a finding's id or alias."""
    if Path(text).exists() or not _ID.fullmatch(text):
        return Path(text)
    files = (folder / f"{text}.json" for folder in (recent(), shipped()))
    if path := next(filter(Path.exists, files), None):
        return path
    # An alias is most often of the same rule, so those files are read first.
    rule = text.rpartition("-")[0]
    paths = [path for folder in (recent(), shipped()) for path in sorted(folder.glob("*.json"))]
    found = gather(sorted(paths, key=lambda path: not path.name.startswith(rule)))
    return next(
        (one.path for one in found if isinstance(one, CaseFile) and text in one.saved.aliases), Path(text)
    )


def gather(paths: Iterable[Path]) -> Iterator[CaseFile | UnreadableFile]:
    """Each case in the files and folders. One that cannot be read does not hold up the others."""
    for path in dict.fromkeys(paths):
        within = (p for p in path.rglob("*") if p.suffix.lower() == ".json" and not p.name.startswith("."))
        files = sorted(within) if path.is_dir() else [path]
        if not files:
            yield UnreadableFile(f"{path} holds no .json files")
        for file in files:
            try:
                yield read(file)
            except UnreadableFile as error:
                yield error


def save(saved: SavedCase, folder: Path, *, keep: bool = True) -> Path:
    """Write a finding under its id. With `keep`, an existing file is added to, never replaced."""
    path = folder / f"{saved.id}.json"
    if keep and path.exists():
        old = load(path)
        # A different case under the same id is left alone: the releases that it lists apply only to it.
        if old.case == saved.case:
            rewrite(path, old.with_record_of(saved))
    else:
        write_atomically(path, saved.text())
    return path


def remember(saved: SavedCase, *, is_confirmed: bool) -> None:
    """Keep a finding among the recent ones. A case that is only suspected displaces none that is known to fail."""
    with suppress(UnreadableFile):
        if not is_confirmed and load(recent() / f"{saved.id}.json").fails_on:
            return
    save(saved, recent(), keep=False)


def rewrite(path: Path, saved: SavedCase) -> None:
    """Update a file that `load` accepts, and keep any members that its owner added."""
    try:
        stored = jsonyx.loads(read_text(path), allow=_JSON_EXTENSIONS - COMMENTS)
    except jsonyx.JSONSyntaxError:
        problem = "has comments, which rewriting it would lose; move them into a member"
        raise UnreadableFile(f"{path} {problem}") from None
    write_atomically(path, saved.text(stored))
