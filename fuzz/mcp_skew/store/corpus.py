"""Saved cases on disk: the shipped corpus, a user's folders, and the findings of recent runs."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hypothesis_mcp.case import CaseError
from hypothesis_mcp.jsontext import MAX_DEPTH, deeper_than
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.oracle import compare
from mcp_skew.oracle.rules import RULES
from mcp_skew.targets import cache
from mcp_skew.textfiles import UnreadableFile, read_text, write_atomically

_ID = re.compile(r"[a-z0-9-]+-[0-9a-f]{8}")
_STRING = r'("(?:[^"\\\n]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[\]}])")


@dataclass(frozen=True)
class CaseFile:
    path: Path
    record: SavedCase


def shipped() -> Path:
    """Inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "corpus" if (package / "corpus").is_dir() else package.parents[1] / "corpus"


def recent() -> Path:
    """Where every run leaves its findings, so that a printed id can be replayed."""
    return cache.root() / "findings"


def load(path: Path) -> SavedCase:
    """Raises UnreadableFile, which names the file and the cause."""
    text = _plain(read_text(path))
    try:
        if deeper_than(text.encode(), MAX_DEPTH):
            raise CaseError(f"nested deeper than {MAX_DEPTH} levels")
        record = SavedCase.from_json(json.loads(text, parse_constant=_refuse))
    except json.JSONDecodeError as error:
        raise UnreadableFile(f"{path}, line {error.lineno}, is not JSON: {error.msg}") from None
    except ValueError as error:
        raise UnreadableFile(f"{path}: {error}") from None
    if record.rule not in ("", compare.RULE, *RULES):
        raise UnreadableFile(f"{path}: the rule {record.rule!r} is unknown to this release")
    if not record.case.steps:
        raise UnreadableFile(f"{path}: it has no steps")
    return record


def _plain(text: str) -> str:
    """JSON less the comments and trailing commas that editors allow, on the same lines as before."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    return text


def _refuse(constant: str) -> None:
    raise CaseError(f"{constant} is not JSON; use send_text for such bytes")


def locate(text: str) -> Path:
    """A path as it is, or else the file of a finding's id."""
    if Path(text).exists() or not _ID.fullmatch(text):
        return Path(text)
    return next(
        (path for folder in (recent(), shipped()) if (path := folder / f"{text}.json").exists()), Path(text)
    )


def gather(paths: Iterable[Path]) -> Iterator[CaseFile | UnreadableFile]:
    """Each case in the files and folders. One that cannot be read does not hold up the others."""
    for path in dict.fromkeys(paths):
        files = (
            sorted(p for p in path.rglob("*") if p.suffix.lower() == ".json" and not p.name.startswith("."))
            if path.is_dir()
            else [path]
        )
        if not files:
            yield UnreadableFile(f"{path} holds no .json files")
        for file in files:
            try:
                yield CaseFile(file, load(file))
            except UnreadableFile as error:
                yield error


def save(record: SavedCase, folder: Path, *, keep: bool = True) -> Path:
    """Write a finding under its id. With `keep`, a file that is there already loses nothing."""
    path = folder / f"{record.id}.json"
    if keep and path.exists():
        old = load(path)
        # What is recorded of another case says nothing of this one, and the old one has its history.
        same = old.case == record.case
        if same:
            rewrite(path, old.noting("fails", *record.fails_on).noting("passes", *record.passes_on))
    else:
        write_atomically(path, record.text())
    return path


def rewrite(path: Path, record: SavedCase) -> None:
    """Change what a file records, and keep any members that its owner added."""
    text = read_text(path)
    if any(not match[1] for match in _COMMENT.finditer(text)):
        raise UnreadableFile(f"{path} has comments, which rewriting it would lose; move them into a member")
    write_atomically(path, record.text(json.loads(_plain(text))))
