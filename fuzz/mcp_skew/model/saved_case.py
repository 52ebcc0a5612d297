"""A saved case: the input, what it once showed, and on which releases."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal

from hypothesis_mcp.case import Case, CaseError
from hypothesis_mcp.case.steps import member
from hypothesis_mcp.jsontext import Json
from mcp_skew.model.finding import Failure, Finding
from mcp_skew.model.identity import Verdict

Expectation = Literal["fails", "passes", "blocked"]

_TEXTS = ("id", "rule", "key", "summary", "expected", "observed", "cite", "at")
_LISTS = ("aliases", "tools", "fails_on", "passes_on", "blocked_on", "latest_deps_on")
_OF_CASE = (
    "format",
    "revision",
    "steps",
    "transport",
    "role",
    "mode",
    "handshake",
    "capabilities",
    "schedule",
)
_KEYS = (*_TEXTS, *_LISTS, *_OF_CASE, "verdict", "race")
# How alike two names are, from 0 to 1, if one has two letters swapped or one left out.
_NEARLY = 0.75


@dataclass(frozen=True)
class SavedCase:
    """Only `case` is needed. With no `rule`, it fails on whatever any rule condemns."""

    case: Case
    id: str = ""
    rule: str = ""
    verdict: Verdict | None = None
    key: str = ""
    summary: str = ""
    expected: str = ""
    observed: str = ""
    cite: str = ""
    tools: tuple[str, ...] = ()
    """The tools that a target must list for the case to mean the same there."""
    fails_on: tuple[str, ...] = ()
    passes_on: tuple[str, ...] = ()
    blocked_on: tuple[str, ...] = ()
    """Where it crashes the target, though that is not what it is about."""
    latest_deps_on: tuple[str, ...] = ()
    """Those of the targets above that were recorded under --latest-deps, not with the dependencies of their day."""
    aliases: tuple[str, ...] = ()
    race: bool = False
    """True if it shows the fault only some of the time, so that a pass takes many tries."""
    at: str = ""
    """For a change, where in an outcome it shows."""

    @classmethod
    def showing(cls, failure: Failure, case: Case, tools: tuple[str, ...] = ()) -> "SavedCase":
        cause, texts = failure.cause, (failure.summary, failure.expected, failure.observed, failure.cite)
        return cls(case, cause.id, cause.rule, cause.verdict, cause.key, *texts, tools, at=failure.at)

    @classmethod
    def of(cls, finding: Finding) -> "SavedCase":
        saved = cls.showing(finding.failure, finding.case, finding.tools)
        is_race = any(rate.is_mixed for rate in finding.rates.values())
        return replace(saved, aliases=finding.aliases, race=is_race).with_record_of(finding)

    def with_record_of(self, other: "SavedCase | Finding") -> "SavedCase":
        saved = self
        for name in (*other.fails_on, *other.passes_on):
            what: Expectation = "passes" if name in other.passes_on else "fails"
            saved = saved.noting(what, name, latest_deps=name in other.latest_deps_on)
        return saved

    def noting(self, what: Expectation | None, *names: str, latest_deps: bool = False) -> "SavedCase":
        """The saved case with these targets under `what`, and no longer under another. None forgets them."""
        lists: dict[str, Any] = {}
        under = {f"{what}_on", "latest_deps_on"} if what and latest_deps else {f"{what}_on"}
        for name in ("fails_on", "passes_on", "blocked_on", "latest_deps_on"):
            listed = set(getattr(self, name))
            listed = listed.union(names) if name in under else listed.difference(names)
            lists[name] = tuple(sorted(listed, key=_natural))
        return replace(self, **lists)

    def to_json(self) -> dict[str, Json]:
        case = self.case.to_json()
        texts = {name: getattr(self, name) for name in _TEXTS if getattr(self, name)}
        verdict = {"verdict": self.verdict.value} if self.verdict else {}
        written = (name for name in _LISTS if getattr(self, name) or name in ("fails_on", "passes_on"))
        lists = {name: list(getattr(self, name)) for name in written}
        return (
            {"format": case["format"]}
            | texts
            | verdict
            | ({"race": True} if self.race else {})
            | case
            | lists
        )

    def text(self, others: dict[str, Json] | None = None) -> str:
        """The file's content: a member to a line, and a step to a line."""
        own = self.to_json()
        # A list that has become empty is left out, and must not come back from the old file.
        kept = {name: value for name, value in (others or {}).items() if name in own or name not in _LISTS}
        return "{\n" + ",\n".join(_lines(kept | own)) + "\n}\n"

    @classmethod
    def from_json(cls, stored: Json) -> "SavedCase":
        case = Case.from_json(stored)
        texts = {name: member(stored, name, "string", "") for name in _TEXTS}
        lists: dict[str, Any] = {name: tuple(member(stored, name, "array", [])) for name in _LISTS}
        for name, values in lists.items():
            if not all(isinstance(value, str) for value in values):
                raise CaseError(f'"{name}" must hold strings')
        if both := {*lists["fails_on"]} & {*lists["passes_on"]}:
            raise CaseError(f'{min(both)} is in both "fails_on" and "passes_on"')
        if (verdict := member(stored, "verdict", "string", "")) not in ("", *Verdict):
            raise CaseError(f'"verdict" must be one of {", ".join(Verdict)}, not {verdict!r}')
        race = member(stored, "race", "boolean", False)
        return cls(case, verdict=Verdict(verdict) if verdict else None, race=race, **texts, **lists)


def nearest(name: str, known: Sequence[str]) -> str | None:
    """The known name that this one is, or is probably a slip for."""
    return next(iter(get_close_matches(name.lower(), known, 1, _NEARLY)), None)


def mistyped_keys(stored: dict[str, Json]) -> Iterator[str]:
    """A remark on each member that is ignored, but is nearly the name of one that is not."""
    for name in stored:
        if name not in _KEYS and (meant := nearest(name, _KEYS)):
            yield f"the key {json.dumps(name)} is ignored; did you mean {json.dumps(meant)}?"


def _lines(stored: dict[str, Json]) -> Iterator[str]:
    for name, value in stored.items():
        if name == "steps" and value:
            yield '  "steps": [\n' + ",\n".join(f"    {json.dumps(step)}" for step in value) + "\n  ]"
        else:
            yield f"  {json.dumps(name)}: {json.dumps(value)}"


def _natural(name: str) -> list[str]:
    """Sorts `mcp==1.9.4` before `mcp==1.12.0`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
