"""What a rule is, and how the book of them is applied to a dialogue."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Final

from hypothesis_mcp.jsontext import ABSENT, Json, encode
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import REVISIONS, V2024_11_05, V2025_03_26
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.profile import Profile
from mcp_skew.model.trace import Trace
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.server_view import ServerView

MUST: Final = Verdict.VIOLATION
SHOULD: Final = Verdict.WARNING

_SHOWN = 300


@dataclass(frozen=True)
class Breach:
    method: Json
    summary: str
    expected: str
    observed: str
    key: str = ""
    """The class of the outcome. With `traits`, it tells this rule's causes apart."""
    traits: frozenset[str] = frozenset()
    clause: Clause | None = None
    """A closer citation than the rule's own."""
    hidden_by: str | None = None


KEPT: Final = None
"""What a rule yields where it was put to the test and held."""

Checks = Iterator[Breach | None]


@dataclass(frozen=True)
class Rule:
    name: str
    statement: str
    terms: dict[str, tuple[Verdict, str]]
    """The strength and the clause on each revision that the rule holds for."""
    needs: str
    """What it takes to exercise the rule: the reason given when it is not verified."""
    check: Callable[[Any], Checks]
    transport: str | None = None
    """The only transport that it holds for, if there is one."""
    role: str = "server"
    """Whom it binds. A server's rule reads a Dialogue, and a client's a Visit."""

    def on(self, revision: str) -> tuple[Verdict, Clause] | None:
        term = self.terms.get(min(revision, REVISIONS[-1]))
        return term and (term[0], Clause.on(revision, term[1]))


RULES: dict[str, Rule] = {}


def rule(
    name: str,
    level: Verdict | dict[str, Verdict],
    cites: str | dict[str, str],
    *,
    needs: str,
    since: str = V2024_11_05,
    until: str = REVISIONS[-1],
    transport: str | None = None,
    role: str = "server",
) -> Callable[[Callable[[Any], Checks]], Rule]:
    """Add a rule to the book. In `level` and `cites`, an entry holds from its revision to the next entry."""

    def register(check: Callable[[Any], Checks]) -> Rule:
        levels = level if isinstance(level, dict) else {V2024_11_05: level}
        places = cites if isinstance(cites, dict) else {V2024_11_05: cites}
        terms = {
            revision: (
                levels[max(r for r in levels if r <= revision)],
                places[max(r for r in places if r <= revision)],
            )
            for revision in REVISIONS
            if since <= revision <= until
        }
        statement = " ".join((check.__doc__ or "").split())
        RULES[name] = Rule(name, statement, terms, needs, check, transport, role)
        return RULES[name]

    return register


@dataclass(frozen=True)
class Judgement:
    failures: list[Failure]
    exercised: set[str]
    """The names of the rules that were put to the test, whether they held or not."""
    skips: list[tuple[str, str]] = field(default_factory=list)
    """Each time that a rule declined to judge something: the rule's name, and the reason."""


@cache
def _applicable(revision: str, transport: str, role: str, book_size: int) -> list[tuple[Rule, str]]:
    """Each rule with the revision whose terms hold. Streamable HTTP's own begin with its own revision."""
    own = (one for one in RULES.values() if one.role == role)
    pairs = ((one, max(revision, V2025_03_26) if one.transport == "http" else revision) for one in own)
    return [(one, r) for one, r in pairs if r in one.terms and one.transport in (None, transport)]


View = ServerView | ClientView
_VIEWS: dict[Role, type[View]] = {Role.SERVER: ServerView, Role.CLIENT: ClientView}


def view_of(trace: Trace, profile: Profile, spec: Spec) -> View:
    """A trace as the rules for its role read it."""
    return _VIEWS[trace.setup.role](trace, profile, spec)


def apply(view: View) -> Judgement:
    # A client that never got as far as the case is not judged by it.
    unbegun = isinstance(view, ClientView) and not (
        view.calls and (view.joined or not view.trace.setup.handshake)
    )
    if unbegun or not view.trace.events:
        return Judgement([], set())
    failures: dict[Cause, Failure] = {}
    exercised = set()
    transport, role = view.trace.setup.transport, view.trace.setup.role
    book = _applicable(min(view.revision, REVISIONS[-1]), transport, role, len(RULES))
    if isinstance(view, ServerView) and view.replies_ambiguous:
        book = [(one, revision) for one, revision in book if one.terms[revision][0] is Verdict.CRASH]
    for one, revision in book:
        for breach in one.check(view):
            exercised.add(one.name)
            if breach is not None:
                verdict, where = one.terms[revision]
                cause = Cause(one.name, verdict, breach.key, breach.traits, transport, role)
                method = breach.method if isinstance(breach.method, str) else None
                cite = (breach.clause or Clause.on(revision, where)).url
                failure = Failure(
                    cause,
                    method,
                    breach.summary,
                    breach.expected,
                    breach.observed,
                    cite,
                    breach.hidden_by,
                    breach.observed in ("no reply", "it kept running", "it is still open"),
                )
                failures.setdefault(cause, failure)
    return Judgement(list(failures.values()), exercised)


def show(value: Json) -> str:
    """A value or raw bytes as text, shortened."""
    if value is ABSENT:
        return "nothing"
    data = value if isinstance(value, bytes) else encode(value)
    text = data[:_SHOWN].decode(errors="backslashreplace")
    return text if len(data) <= _SHOWN else f"{text}... ({len(data)} bytes)"


def listed(traits: frozenset[str], otherwise: str) -> str:
    return " and ".join(sorted(traits)) or otherwise
