"""The ledger's entries, read from the files in `data`. docs/internals/contributing.md describes their format."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from hypothesis_mcp.spec.clauses import TASKS_EXTENSION, Clause
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.identity import Basis
from mcp_skew.model.variant import Role
from mcp_skew.oracle.rules import RULES, Rule

LEVELS = (Basis.MUST, Basis.SHOULD)
_LEVEL_OF = dict.fromkeys(("MUST", "MUST NOT", "REQUIRED", "SHALL", "SHALL NOT"), Basis.MUST)
_LEVEL_OF |= dict.fromkeys(("SHOULD", "SHOULD NOT", "RECOMMENDED", "NOT RECOMMENDED"), Basis.SHOULD)
_PAGES_ELSEWHERE = {"tasks-extension": TASKS_EXTENSION}


class Party(StrEnum):
    """Whom a clause binds."""

    SERVER = "server"
    CLIENT = "client"
    BOTH = "both"
    HOST = "host"
    AUTHORIZATION_SERVER = "authorization server"
    OTHERS = "others"
    NOBODY = "nobody"
    """The keyword is only mentioned."""

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(role for role in Role if self.value in (role.value, Party.BOTH))


class Statement(NamedTuple):
    """One use of a keyword in the specification."""

    keyword: str
    clause: Clause

    @property
    def level(self) -> Basis:
        return _LEVEL_OF[self.keyword]


@dataclass(frozen=True)
class Entry:
    text: str
    """In our own words."""
    keyword: str
    binds: Party
    at: dict[str, Clause]
    """Where each revision that has the clause states it."""
    repeats: tuple[Statement, ...] = ()
    """Where those revisions state it again. A clause counts once however often it is stated."""
    transport: str | None = None
    """The only transport that it holds for: stdio, http, or sse for HTTP+SSE."""
    rules: list[str] = field(default_factory=list)
    only_with: list[str] = field(default_factory=list)
    """Where its rules look at every message: narrower rules, whose exercise shows that the clause's topic came up."""
    in_part: str = ""
    """What its rules leave out."""
    not_visible: str = ""
    """Why no exchange of messages can show that it is broken."""
    not_visible_for: dict[str, str] = field(default_factory=dict)
    """The same for one role, in a clause that binds both."""
    not_yet: str = ""
    """What stands in the way of a rule, if anything is known to."""

    @property
    def level(self) -> Basis:
        return _LEVEL_OF[self.keyword]

    @property
    def statements(self) -> list[Statement]:
        return [*(Statement(self.keyword, clause) for clause in self.at.values()), *self.repeats]

    def applies(self, role: Role, revision: str, transports: Collection[str]) -> bool:
        return revision in self.at and role in self.binds.roles and self.transport in (None, *transports)

    def is_visible_for(self, role: Role) -> bool:
        return not (self.not_visible or role in self.not_visible_for)

    def lacks_rule(self, role: Role, revision: str) -> bool:
        """True if it is not yet checked there."""
        return self.is_visible_for(role) and not self.rules_for(role, revision)

    def rules_for(self, role: Role, revision: str) -> list[Rule]:
        """Those of its rules that hold there."""
        named = (RULES[name] for name in self.rules)
        return [rule for rule in named if rule.role == role and rule.on(revision)]


class Group(NamedTuple):
    """The entries of one page, or of a few that belong together."""

    title: str
    entries: tuple[Entry, ...]
    extension: str = ""
    """The extension that states them. Empty for the core specification."""


def parse(text: str) -> Group:
    document = tomllib.loads(text)
    return Group(document["title"], tuple(map(_entry, document["clause"])), document.get("extension", ""))


def _entry(table: dict[str, Any]) -> Entry:
    repeats = (
        Statement(one["keyword"], at) for one in table.get("repeats", ()) for at in _clauses(one["at"])
    )
    at = {clause.revision: clause for clause in _clauses(table["at"])}
    parsed: dict[str, Any] = {"binds": Party(table["binds"]), "at": at, "repeats": tuple(repeats)}
    if isinstance(table.get("only_with"), str):
        parsed["only_with"] = [table["only_with"]]
    return Entry(**table | parsed)


def _clauses(places: dict[str, str]) -> Iterator[Clause]:
    """Each key is a revision, or a run of them such as "2024-11-05 to 2025-06-18"."""
    for run, where in places.items():
        first, _, last = run.partition(" to ")
        for revision in REVISIONS[REVISIONS.index(first) : REVISIONS.index(last or first) + 1]:
            page, mark, heading = where.partition("#")
            yield Clause(revision, _PAGES_ELSEWHERE.get(page, page) + mark + heading)


@cache
def _every_group() -> tuple[Group, ...]:
    paths = sorted((files("mcp_skew.oracle.ledger") / "data").iterdir(), key=lambda path: path.name)
    return tuple(parse(path.read_text(encoding="utf-8")) for path in paths if path.name.endswith(".toml"))


def groups() -> list[Group]:
    """Those of the core specification, which are all that a report counts."""
    return [group for group in _every_group() if not group.extension]


def extension_groups() -> list[Group]:
    return [group for group in _every_group() if group.extension]


def entries(*, with_extensions: bool = False) -> list[Entry]:
    return [entry for group in (_every_group() if with_extensions else groups()) for entry in group.entries]
