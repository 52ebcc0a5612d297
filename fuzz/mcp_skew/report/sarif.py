"""The SARIF 2.1.0 report: a result for each place of each finding, or for each saved case that fails.

It has all that GitHub code scanning requires beyond the standard. Every text passes through `_text`.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from hypothesis_mcp.jsontext import Json
from mcp_skew.model.finding import SERVER, Finding, Status
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.report import Replayed, Report
from mcp_skew.oracle import compare
from mcp_skew.oracle.rules import RULES
from mcp_skew.report import handler_table
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.report.details import details, troubles_of, why_unconfirmed
from mcp_skew.report.pair_grid import Trouble, troubles
from mcp_skew.report.source_file import source_uri, uri_of
from mcp_skew.report.text import inert

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS: dict[Verdict | Grade, str] = {
    Verdict.CRASH: "error",
    Verdict.VIOLATION: "error",
    Verdict.WARNING: "warning",
    Verdict.CHANGE: "note",
    Verdict.INTENDED: "note",
    Grade.BREAKING: "error",
    Grade.COMPATIBLE: "note",
    Grade.COSMETIC: "note",
}
_STATES = {Status.NEW: "new", Status.FIXED: "absent", Status.UNCHANGED: "unchanged"}
_SAVED_CASE = "saved-case"
"""The rule of a saved case that names none."""
_INTEROP = "interop"
"""The rule of a failed pair that no other rule explains."""
_STATEMENTS = {
    compare.RULE: compare.STATEMENT,
    _SAVED_CASE: "A saved case breaks no rule.",
    _INTEROP: "A real client and a real server complete each operation.",
}
_FIRST_LINE = {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}


def render(report: Report) -> str:
    results = [result for finding in report.findings for result in _results(finding, report)]
    results += [_replayed(one) for one in report.replays or () if one.failed or one.seen.state == "fails"]
    results += [_broken_pair(one, report) for one in troubles(report) if not one.finding]
    rules = [_rule(name) for name in sorted({result["ruleId"] for result in results})]
    errors = list(_errors(report))
    notifications = [
        {"level": level, "message": _text(*text.split("\n"))}
        for level, texts in (("error", errors), ("note", _notes(report)))
        for text in texts
    ]
    run = {
        "tool": {"driver": {"name": "mcp-skew", "version": version("mcp-skew"), "rules": rules}},
        "invocations": [{"executionSuccessful": not errors, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {"seed": report.seed, "targets": [target.name for target in report.targets]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _text(*lines: str) -> dict[str, str]:
    """In a SARIF message `{0}` is a placeholder and `[text](address)` a link (3.11.5 and 3.11.6).

    Braces are doubled, as the standard says. It has no escape for a link's own brackets, so the parenthesis
    is written as in JSON, which most of these texts are.
    """
    text = "\n".join(map(inert, lines)).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("](", "]\\u0028")}


def _errors(report: Report) -> Iterator[str]:
    yield from (f"{one.name} did not start: {one.cause}" for one in report.targets if one.cause is not None)
    yield from troubles_of(report)
    if not report.tested_anything:
        yield "nothing was tested"


def _notes(report: Report) -> Iterator[str]:
    yield from (f"{target.name}: {note}" for target in report.targets for note in target.notes)
    yield from (f"{target.name}: {row}" for target, rows in handler_table.tables(report) for row in rows)
    yield from (f"flaky {one.id}: {one.failure.summary}" for one in report.flaky)
    yield from (line for line, _ in baseline_lines(report))


def _rule(name: str) -> Json:
    rule = RULES.get(name)
    statement = rule.statement if rule else _STATEMENTS.get(name, name)
    described = {"id": name, "shortDescription": _text(statement), "fullDescription": _text(statement)}
    if rule is None:
        return described | {"help": _text(statement)}
    terms = [
        (f"{revision}{over}: {term.strength}", term.clause(revision).url)
        for over, own in (("", rule.terms), (" over HTTP", rule.http_terms))
        for revision, term in own.items()
    ]
    plain = _text(statement, *(f"{term}, {url}" for term, url in terms))
    links = "\n".join(f"- [{term}]({url})" for term, url in terms)
    newest = max(rule.terms)
    return described | {
        "help": plain | {"markdown": f"{_text(statement)['text']}\n\n{links}"},
        "helpUri": rule.terms[newest].clause(newest).url,
        "defaultConfiguration": {"level": _LEVELS[rule.terms[newest].strength.verdict]},
    }


def _results(finding: Finding, report: Report) -> Iterator[Json]:
    # In a diff only the new target is in the repository, whichever shows the finding.
    name = report.sides[1] if report.sides else finding.targets[-1]
    uri = source_uri(name, report.origins.get(name))
    for place in sorted(finding.places) or [SERVER]:
        result = _result(finding.rule, _message(finding, place, report), uri, finding.id, place)
        result["level"] = _LEVELS[finding.grade or finding.verdict]
        if location := finding.failure.location:
            source = {
                "artifactLocation": {"uri": uri_of(location.file)},
                "region": {"startLine": location.line or 1},
            }
            result["locations"][0]["physicalLocation"] = source
        if place != SERVER:
            named = {"name": place.partition("#")[0], "fullyQualifiedName": place}
            result["locations"][0]["logicalLocations"] = [named]
        if report.sides:
            result["baselineState"] = _STATES[finding.status or Status.NEW]
        if finding.status is Status.FIXED:
            result |= {"kind": "pass", "level": "none"}
        if report.baseline:  # If one result has this member, all must (3.27.23).
            result["suppressions"] = _suppressions(finding, place, report)
        about = {"id": finding.id, "verdict": finding.verdict, "grade": finding.grade, "modes": finding.modes}
        about |= {"targets": finding.targets, "owner": finding.owner, "replay": finding.replay}
        yield result | {"properties": {key: value for key, value in about.items() if value}}


def _message(finding: Finding, place: str, report: Report) -> list[str]:
    shown = finding
    if place in finding.places:
        is_own = finding.places[place].groups or not finding.groups
        shown = replace(finding.shown_at(place), rates=finding.rates) if is_own else finding
        shown = replace(shown, places={place: finding.places[place]})
    lines = [shown.failure.summary, f"{finding.verdict} {finding.id} on {', '.join(finding.targets)}"]
    lines += [f"not confirmed: {why_unconfirmed(report)}"] * (finding.standing == "unconfirmed")
    others = [(name, text) for name, text in details(shown, report) if name != "where"]
    return lines + [f"{name}: {text}" for name, text in [*(("where", one) for one in shown.where), *others]]


def _suppressions(finding: Finding, place: str, report: Report) -> list[Json]:
    """A finding that is new at one place is still accepted at the others."""
    entry = report.accepted(finding)
    new_places = report.baseline.new_places.get(finding.id) if report.baseline else None
    if entry is None and (not new_places or place in new_places):
        return []
    why = inert(f"{entry.reason} {entry.link}".strip()) if entry else ""
    return [{"kind": "external", "status": "accepted", "justification": why or "The baseline lists it."}]


def _replayed(one: Replayed) -> Json:
    what = one.why_it_fails if one.failed else one.seen.detail
    lines = [f"{one.name} on {one.target}: {one.status}: {what}"]
    lines += [f"{word}: {text}" for word, text in one.evidence]
    result = _result(one.saved.rule or _SAVED_CASE, lines, uri_of(one.path), one.name, one.target)
    return result | {"level": "error" if one.failed else "note"}


def _broken_pair(trouble: Trouble, report: Report) -> Json:
    lines = [trouble.headline, *(f"{name}: {text}" for name, text in trouble.facts)]
    uri = source_uri(trouble.target, report.origins.get(trouble.target))
    result = _result(_INTEROP, lines, uri, trouble.side, trouble.transport, *trouble.operations[:1])
    return result | {"level": "error"} | ({"suppressions": []} if report.baseline else {})


def _result(rule: str, lines: list[str], uri: str, *identity: str) -> dict[str, Json]:
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
    return {
        "ruleId": rule,
        "message": _text(*lines),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": _FIRST_LINE}}],
        # GitHub reads only the second. Left to work it out from the line, it would tell no two results apart.
        "partialFingerprints": {"finding/v1": digest, "primaryLocationLineHash": f"{digest}:1"},
    }
