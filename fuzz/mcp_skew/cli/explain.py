"""Show a method's life across the revisions, or a rule's clause."""

import argparse
import difflib
import re
from collections.abc import Iterator

from hypothesis_mcp.spec import changelog
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS, Method
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.cli import common
from mcp_skew.oracle import compare
from mcp_skew.oracle.ledger.entries import entries
from mcp_skew.oracle.registry import Term
from mcp_skew.oracle.rules import RULES, Rule
from mcp_skew.report.text import span

_SENT = {
    "client": "sent by the client",
    "server": "sent by the server",
    "embedded": "asked inside an input_required result",
}


def execute(arguments: argparse.Namespace) -> int:
    name = re.sub(r"-[0-9a-f]{8}$", "", arguments.name)
    if name in METHODS:
        common.say("\n".join(_describe_method(METHODS[name])))
    elif name in RULES:
        common.say("\n".join(_describe_rule(RULES[name])))
    elif name == compare.RULE:
        common.say(f"{name} (change)\n  {compare.STATEMENT}")
    else:
        close = difflib.get_close_matches(name, [*METHODS, *RULES, compare.RULE], cutoff=0.5)
        hint = f"; did you mean {' or '.join(close)}?" if close else ""
        raise common.UsageError(f"{name!r} is neither a method of any revision nor a rule{hint}")
    return common.CLEAN


def _describe_method(method: Method) -> Iterator[str]:
    yield f"{method.name} ({'request' if method.result else 'notification'})"
    yield ""
    for revision in REVISIONS:
        senders, gate = method.senders(revision), method.gate(revision)
        state = "sent by either side" if len(senders) == 2 else _SENT[senders[0]] if senders else "absent"
        if senders and method.capability:
            state += f"; needs the {gate} capability" if gate else "; optional, with no capability to declare"
        yield f"  {revision}  {state}"
        for entry in changelog.history(method.name):
            if entry.item.revision == revision:
                side = f" for the {entry.sender}" if entry.sender else ""
                caveat = f" ({text})" if (text := changelog.COVERAGE[entry.coverage]) else ""
                yield f"    {entry.action}{side}: {entry.item}{caveat}: {entry.item.gist}"
                yield f"    {entry.item.clause.url}"
    yield ""
    if not changelog.history(method.name):
        yield "  No changelog item adds or removes it."
    latest = max(revision for revision in REVISIONS if method.senders(revision))
    yield from ("  Specified at:", f"  {Clause.on(latest, method.page).url}")


def _describe_rule(rule: Rule) -> Iterator[str]:
    yield rule.name
    yield f"  {rule.statement}"
    yield ""
    yield from _describe_terms(rule.terms)
    if rule.http_terms:
        yield "  Over HTTP:"
        yield from _describe_terms(rule.http_terms)
    yield ""
    yield f"  Exercising it needs {rule.needs}."
    if clauses := list(_describe_clauses(rule)):
        yield from ("", "  It checks these clauses, in our words:", *clauses)


def _describe_clauses(rule: Rule) -> Iterator[str]:
    for entry in (one for one in entries() if rule.name in one.rules):
        revisions = tuple(filter(rule.on, entry.at))
        yield f"  - {entry.text} ({entry.keyword}, {span(revisions)})"
        if entry.in_part:
            yield f"    In part: {entry.in_part}"
        yield f"    {entry.at[revisions[-1]].url}"


def _describe_terms(terms: dict[str, Term]) -> Iterator[str]:
    for revision, term in terms.items():
        yield f"  {revision}  {term.strength}"
        yield f"    {term.clause(revision).url}"
