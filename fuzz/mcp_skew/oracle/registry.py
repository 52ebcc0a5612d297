"""What a rule is, and how the rules are applied to a trace.

A rule is a generator over a view. For each thing that it is about, it yields PASS, a Breach or Skipped.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeVar

from hypothesis_mcp.jsontext import ABSENT, Json, encode
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import REVISIONS, V2025_03_26
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.profile import Profile
from mcp_skew.model.trace import Trace
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.server_view import ServerView

T = TypeVar("T")
View = ServerView | ClientView

MUST: Final = Verdict.VIOLATION
SHOULD: Final = Verdict.WARNING
PASS: Final = None

_SHOWN = 300


class Absence(StrEnum):
    """Observations that something did not happen, which only the full timeout can show."""

    NO_REPLY = "no reply"
    STILL_RUNNING = "it kept running"
    STILL_OPEN = "it is still open"


class Breach(NamedTuple):
    method: Json
    summary: str
    expected: str
    observed: str | Absence
    key: str = ""
    """With `traits`, it tells this rule's causes apart. Both are hashed into ids: never reword them."""
    traits: frozenset[str] = frozenset()
    clause: Clause | None = None
    """A closer citation than the rule's own."""
    hidden_by: str | None = None

    @classmethod
    def of(
        cls, part: Exchange | Incoming | HttpExchange, summary: str, expected: str, key: str = "", **more: Any
    ) -> "Breach":
        """A breach whose evidence is an exchange's reply, a server's message or an HTTP response."""
        if isinstance(part, HttpExchange):
            body = part.payloads[-1].data if part.payloads else part.closed and part.closed.body
            observed = f"HTTP {part.status}" + (f" {show(body)}" if body else "")
        else:
            observed = show(part.reply if isinstance(part, Exchange) else part.message)
        return cls(part.method, summary, expected, observed, key, **more)


class Skipped(NamedTuple):
    """The rule is about this, but cannot judge it."""

    reason: str
    """Fixed text, with nothing from the target in it: reports count skips by their reason."""


Checks = Iterator[Breach | Skipped | None]
Function = Callable[[Any], Checks]


class Precondition(NamedTuple):
    holds: Callable[[Any], object]
    reason: str
    """Why the rule is skipped when it does not hold."""


class Check(NamedTuple):
    run: Function
    topics: frozenset[str] = frozenset()
    requires: tuple[Precondition, ...] = ()


def about(*topics: str, requires: tuple[Precondition, ...] = ()) -> Callable[[Function], Check]:
    """Run a rule only on traces with one of these topics, if any are given. See `Topic`.

    On such a trace, an unmet precondition counts as a skip.
    """
    return lambda run: Check(run, frozenset(topics), requires)


@dataclass(frozen=True)
class Rule:
    name: str
    statement: str
    terms: dict[str, tuple[Verdict, str]]
    """The strength and the clause on each revision that the rule holds for."""
    needs: str
    """What it takes to exercise the rule: the reason given when it is not verified."""
    check: Check
    transport: str | None = None
    """The only transport that it holds for, if there is one."""
    role: str = "server"
    """Whom it binds. A server's rule reads a ServerView, and a client's a ClientView."""

    def on(self, revision: str) -> tuple[Verdict, Clause] | None:
        term = self.terms.get(min(revision, REVISIONS[-1]))
        return term and (term[0], Clause.on(revision, term[1]))


RULES: dict[str, Rule] = {}
_TOPICS: set[str] = set()


def rule(
    name: str,
    level: Verdict | dict[str, Verdict],
    cites: str | dict[str, str],
    on: Iterable[str] = REVISIONS,
    *,
    needs: str,
    transport: str | None = None,
    role: str = "server",
) -> Callable[[Check | Function], Rule]:
    """Register a rule. In `level` and `cites`, an entry holds from its revision until the next entry."""

    def register(function: Check | Function) -> Rule:
        check = function if isinstance(function, Check) else Check(function)
        revisions = (one for one in on if one == _governing(one, transport))
        terms = {one: (_in_force(level, one), _in_force(cites, one)) for one in revisions}
        statement = " ".join((check.run.__doc__ or "").split())
        RULES[name] = Rule(name, statement, terms, needs, check, transport, role)
        _TOPICS.update(check.topics)
        _select.cache_clear()
        return RULES[name]

    return register


def _in_force(entries: T | dict[str, T], revision: str) -> T:
    return entries[max(r for r in entries if r <= revision)] if isinstance(entries, dict) else entries


def _governing(revision: str, transport: str | None) -> str:
    """The revision whose terms apply. Streamable HTTP began with 2025-03-26, but can carry older sessions."""
    return min(max(revision, V2025_03_26) if transport == "http" else revision, REVISIONS[-1])


@lru_cache(maxsize=4096)
def _select(revision: str, transport: str, role: str, topics: frozenset[str]) -> list[tuple[Rule, str]]:
    """The rules that have something to look at, each with the revision whose terms apply."""
    own = (one for one in RULES.values() if one.role == role and one.transport in (None, transport))
    relevant = (one for one in own if not one.check.topics or one.check.topics & topics)
    return [(one, r) for one in relevant if (r := _governing(revision, one.transport)) in one.terms]


@dataclass(frozen=True)
class Judgement:
    failures: list[Failure]
    exercised: set[str]
    """The names of the rules that judged something, whether it passed or not."""
    skips: list[tuple[str, str]] = field(default_factory=list)
    """Each time that a rule declined to judge something: the rule's name, and the reason."""


def view_of(trace: Trace, profile: Profile, spec: Spec) -> View:
    """A trace as the rules for its role read it."""
    return (ClientView if trace.setup.role == Role.CLIENT else ServerView)(trace, profile, spec)


def apply(view: View) -> Judgement:
    if not view.trace.events or (isinstance(view, ClientView) and not view.began):
        return Judgement([], set())
    failures: dict[Cause, Failure] = {}
    exercised, skips = set(), []
    setup, topics = view.trace.setup, frozenset(_TOPICS & view.topics)
    for one, revision in _select(view.revision, setup.transport, setup.role, topics):
        if view.replies_ambiguous and one.terms[revision][0] is not Verdict.CRASH:
            skips.append((one.name, "replies cannot be matched to inputs"))
            continue
        for precondition in one.check.requires:
            if not precondition.holds(view):
                skips.append((one.name, precondition.reason))
                break
        else:
            for found in one.check.run(view):
                if isinstance(found, Skipped):
                    skips.append((one.name, found.reason))
                    continue
                exercised.add(one.name)
                if found is not PASS:
                    failure = _failure(one, revision, found, view)
                    failures.setdefault(failure.cause, failure)
    return Judgement(list(failures.values()), exercised, skips)


def _failure(broken: Rule, revision: str, breach: Breach, view: View) -> Failure:
    verdict, where = broken.terms[revision]
    setup, traits = view.trace.setup, frozenset(map(str, breach.traits))
    cause = Cause(broken.name, verdict, str(breach.key), traits, setup.transport, setup.role)
    method = breach.method if isinstance(breach.method, str) else None
    cite = (breach.clause or Clause.on(revision, where)).url
    texts = breach.summary, breach.expected, str(breach.observed), cite
    return Failure(cause, method, *texts, breach.hidden_by, isinstance(breach.observed, Absence))


def show(value: Json) -> str:
    """A value or raw bytes as text, shortened. Error codes and tool names go into keys in this form."""
    if value is ABSENT:
        return "nothing"
    data = value if isinstance(value, bytes) else encode(value)
    text = data[:_SHOWN].decode(errors="backslashreplace")
    return text if len(data) <= _SHOWN else f"{text}... ({len(data)} bytes)"
