"""Findings that a project has accepted: the file, and how a report stands against it."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, Final

import tomlkit
from tomlkit.container import Container
from tomlkit.items import Comment, InlineTable, Item, Null, Table

from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Accepted, Baselined, Report, TargetReport
from mcp_skew.oracle.rules import RULES
from mcp_skew.textfiles import UnreadableFile, read_text, write_atomically

FORMAT: Final = 1

_EMPTY = f"""\
# Findings that mcp-skew accepts. Give any of them a `reason` and a `link`;
# --update-baseline keeps those, and comments.
format = {FORMAT}
"""
_TEXTS = ("summary", "verdict", "transport", "role", "reason", "link")
_LISTS = ("revisions", "methods")
_ID = re.compile(r"(?P<rule>[a-z0-9-]+)-[0-9a-f]{8}")


@dataclass(frozen=True)
class Baseline:
    path: Path
    text: str
    entries: dict[str, Accepted]


def load(path: Path, *, missing_ok: bool = False) -> Baseline:
    if not path.exists() and not missing_ok:
        raise UnreadableFile(f"the baseline {path} does not exist; create it with --update-baseline")
    text = read_text(path) if path.exists() else ""
    return parse(path, _EMPTY if missing_ok and not text.strip() else text)


def parse(path: Path, text: str) -> Baseline:
    try:
        return Baseline(path, text, _entries(tomllib.loads(text)))
    except tomllib.TOMLDecodeError as error:
        raise UnreadableFile(f"{path} is not valid TOML: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UnreadableFile(f"{path} is not a usable baseline: {error}") from None


def _entries(stored: dict[str, Any]) -> dict[str, Accepted]:
    if type(number := stored.get("format")) is not int:
        raise ValueError(f"it must begin with format = {FORMAT}")
    if number != FORMAT:
        raise ValueError(f"format {number} is unknown to this release, which reads format {FORMAT}")
    tables = stored.get("findings", {})
    if stray := stored.keys() - {"format", "findings"} or (not isinstance(tables, dict) and {"findings"}):
        raise ValueError(f"{min(stray)!r} is out of place; each entry is a table, [findings.ID]")
    return {id: _entry(id, table) for id, table in tables.items()}


def _entry(id: str, table: Any) -> Accepted:
    if not _ID.fullmatch(id) or not isinstance(table, dict):
        raise ValueError(f"findings.{id} must be a table named by a finding's id, as a run prints it")
    for key, value in table.items():
        if key not in _TEXTS + _LISTS:
            raise ValueError(f"{id} has the unknown key {key!r}; known: {', '.join(_TEXTS + _LISTS)}")
        if key in _TEXTS and not isinstance(value, str):
            raise ValueError(f"{key} of {id} must be a string")
        if key in _LISTS and not (isinstance(value, list) and all(isinstance(one, str) for one in value)):
            raise ValueError(f"{key} of {id} must be a list of strings")
    fields: dict[str, Any] = {key: tuple(value) if key in _LISTS else value for key, value in table.items()}
    return Accepted(id, **fields)


def applied(baseline: Baseline, report: Report, role: str = "server") -> Report:
    """The report, with what the baseline accepts, what has spread, and what was not seen again."""
    entries = baseline.entries
    seen = {finding.id for finding in report.findings + report.flaky}
    spread = {
        finding.id: more
        for finding in report.findings
        if (entry := entries.get(finding.id)) and entry.methods
        if (more := tuple(method for method in finding.methods if method not in entry.methods))
    }
    cut_short = report.interrupted or report.budget_exhausted
    completed = not cut_short and not any(target.cause for target in report.targets)
    unseen = (entry for id, entry in entries.items() if id not in seen and entry.role == role)
    stale = tuple(entry for entry in unseen if completed and _was_tested(entry, report.targets))
    accepted = {id: entry for id, entry in entries.items() if id in seen}
    return replace(report, baseline=Baselined(str(baseline.path), accepted, stale, spread))


def _was_tested(entry: Accepted, targets: Iterable[TargetReport]) -> bool:
    """True if the run would have shown the finding, had it still been there."""
    reached = (target for target in targets if entry.transport in _transports(target))
    tested = [one for one in reached if set(one.revisions).intersection(entry.revisions or one.revisions)]
    rule = entry.id.rpartition("-")[0]
    if rule in RULES and entry.verdict != Verdict.CHANGE:
        return any(rule in target.counts.exercised for target in tested)
    # A change shows only between two targets.
    return len(tested) > 1


def _transports(target: TargetReport) -> set[str]:
    """Read from the rules that were exercised, as a target may lack a transport that was asked for."""
    rules = (RULES[name] for name in target.counts.exercised if name in RULES)
    return {rule.transport for rule in rules if rule.transport} or {"stdio"}


def update(baseline: Baseline, report: Report, role: str = "server") -> Report:
    """Accept the report's findings and drop stale entries. An interrupted run changes nothing."""
    before = applied(baseline, report, role)
    if report.interrupted or not report.tested_anything:
        return before
    # The file may have been edited while the run went on.
    baseline = load(baseline.path, missing_ok=True)
    current = applied(baseline, report, role).baseline
    assert current is not None
    confirmed = (one for one in report.findings if one.standing == "confirmed")
    findings = [one for one in confirmed if one.verdict is not Verdict.INTENDED]
    text = _with(_without(baseline.text, {entry.id for entry in current.stale}), findings)
    after = parse(baseline.path, text)
    if text != baseline.text or not baseline.path.exists() or not read_text(baseline.path).strip():
        write_atomically(baseline.path.resolve(), text)
    # An entry still accepts a finding that the budget left unconfirmed.
    accepted = {one.id: after.entries[one.id] for one in report.findings if one.id in after.entries}
    added = tuple(id for id in accepted if id not in baseline.entries)
    return replace(report, baseline=Baselined(str(baseline.path), accepted, current.stale, {}, added))


def _without(text: str, ids: set[str]) -> str:
    """Remove entries, each with the comments in it and directly above it."""
    # tomlkit stores the comments above a header in the table before it, so deleting a table is not enough.
    document = tomlkit.parse(text.rstrip("\n") + "\n\n")
    items, is_above_removed = list(_walk(document)), False
    for id in ids:
        del document["findings"][id]
    for container, index, name, item in reversed(items):
        if isinstance(item, Table) and name in ids:
            ending = takewhile(lambda pair: pair[0] is None, reversed(item.value.body))
            comments = "".join(reversed([trivia.as_string() for _, trivia in ending]))
            # What follows a blank line, or runs into the next header, is not about this entry.
            kept = re.split(r"(?m)^\s*\n", comments, maxsplit=1)[-1]
            container.body[index], is_above_removed = (None, tomlkit.ws(kept)), True
        elif is_above_removed := is_above_removed and isinstance(item, Comment):
            container.body[index] = (None, Null())
    return document.as_string()


def _walk(container: Container) -> Iterator[tuple[Container, int, str | None, Item]]:
    """Each item that has a line in the file, in order, with its container, its index there and its key."""
    for index, (key, item) in enumerate(container.body):
        if not (isinstance(item, Table) and item.is_super_table()):
            yield container, index, key.key if key else None, item
        if isinstance(item, Table):
            yield from _walk(item.value)


def _with(text: str, findings: list[Finding]) -> str:
    """Add an entry for each finding, or fill in what its entry lacks."""
    document: Any = tomlkit.parse(text)
    known = document.get("findings", {})
    # New entries go at the end of the file, except that TOML cannot extend an inline table from outside.
    new: dict[str, Any] = {}
    for finding in sorted(findings, key=lambda one: one.id):
        owner = known if finding.id in known or isinstance(known, InlineTable) else new
        table = owner.setdefault(finding.id, {})
        table.setdefault("summary", finding.failure.summary.encode(errors="backslashreplace").decode())
        table.setdefault("verdict", finding.verdict.value)
        table.setdefault("transport", finding.failure.cause.transport)
        table.setdefault("role", finding.failure.cause.role)
        # Another seed or another target shows other methods, so the lists only grow.
        for key, values in (("revisions", finding.revisions), ("methods", finding.methods)):
            if key in table:
                table[key].extend(sorted(set(values) - set(table[key])))
            else:
                table[key] = sorted(values)
    added = "\n" + tomlkit.dumps({"findings": new}) if new else ""
    return str(document.as_string()).rstrip("\n") + "\n" + added
