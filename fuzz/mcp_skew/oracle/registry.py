"""What a rule is, and how the rules are applied to a trace.

A rule is a generator over a view. For each thing that it is about, it yields PASS, a Breach or Skipped.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeVar

from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, get
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import REVISIONS, V2024_11_05, V2025_03_26
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.finding import SERVER, Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.profile import Profile
from mcp_skew.model.raised import Raised
from mcp_skew.model.trace import Trace
from mcp_skew.model.variant import AUTH_MODE, Role, Transport
from mcp_skew.oracle import places
from mcp_skew.oracle.auth_view import AuthView, is_auth_trace
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import Strength

T = TypeVar("T")
View = ServerView | ClientView | AuthView

PASS: Final = None

_SHOWN = 300


class Absence(StrEnum):
    """Observations that something did not happen, which only the full timeout can show."""

    NO_REPLY = "no reply"
    STILL_RUNNING = "it kept running"
    STILL_OPEN = "it is still open"


class Former(NamedTuple):
    """What release 0.1.0 hashed for a breach, in the parts that differ from today's."""

    rule: str | None = None
    verdict: Verdict | None = None
    key: str | None = None
    traits: frozenset[str] | None = None

    def id_of(self, cause: Cause) -> str:
        return replace(cause, **{name: old for name, old in self._asdict().items() if old is not None}).id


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
    strength: Strength | None = None
    """Replaces the rule's own verdict and basis."""
    source: places.Source | None = None
    """What shows the breach, from which its place is worked out. By default, the inputs with its method."""
    item: str | None = None
    """The item that is at fault, such as `tool:NAME`, or SERVER, if that does not depend on the input."""
    path: Path = ()
    """Where the fault is within the item, or within what the item gave."""
    formerly: tuple[Former, ...] = ()
    """Gives the failure its aliases. A change of the rule's verdict alone needs only `Rule.former_verdict`."""
    is_items_own: bool = False
    """True if the same outcome in another item would have another cause, so that `item` goes into the id."""
    is_handlers_own: bool = False
    """True if a user's handler that shows it has a bug of its own. The id without the handler is then an alias."""
    raised: Raised | None = None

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
        return cls(part.method, summary, expected, observed, key, source=part, **more)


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


class Term(NamedTuple):
    """How a rule binds on one revision."""

    strength: Strength
    where: str

    def clause(self, revision: str) -> Clause:
        return Clause.on(revision, self.where)


@dataclass(frozen=True)
class Rule:
    name: str
    statement: str
    terms: dict[str, Term]
    """One for each revision that the rule holds for."""
    needs: str
    """What it takes to exercise the rule: the reason given when it is not verified."""
    check: Check
    transport: str | None = None
    """The only transport that it holds for, if there is one."""
    role: str = "server"
    """Whom it binds. A server's rule reads a ServerView, and a client's a ClientView."""
    http_terms: dict[str, Term] = field(default_factory=dict)
    """Those that replace `terms` over HTTP."""
    per_item: bool = True
    """False if the fault is the whole server's, whichever tool, prompt or resource shows it."""
    former_verdict: Verdict | None = None
    """The verdict that release 0.1.0 gave every breach, if some now get another."""
    defers_to: frozenset[str] = frozenset()
    """A breach is dropped if one of these rules has blamed the same input."""
    repeats: int = 0
    """If chance can give one trace a breach: in how many further plays running it has to show."""
    shrinks: bool = True
    """False if the case is a measurement, which needs all its steps."""
    general_rule: str | None = None
    """For a rule that blames one part of the input: the rule to report if the call still fails without that part.

    It is the rule itself if that part only lowers its strength.
    """
    mode: str | None = None
    """The only mode that exercises it, if there is one. A client's rule of the mode `auth` reads an AuthView."""

    @property
    def condemns(self) -> bool:
        return any(term.strength.verdict.condemns for term in self.terms.values())

    def on(self, revision: str, transport: str | None = None) -> Term | None:
        revision = min(revision, REVISIONS[-1])
        own = self.http_terms.get(revision) if transport == Transport.HTTP else None
        return own or self.terms.get(revision)


RULES: dict[str, Rule] = {}
_TOPICS: set[str] = set()


def rule(
    name: str,
    level: Strength | dict[str, Strength],
    cites: str | dict[str, str],
    on: Iterable[str] = REVISIONS,
    *,
    needs: str,
    transport: str | None = None,
    role: str = "server",
    on_http: tuple[Strength, str | dict[str, str]] | None = None,
    per_item: bool = True,
    former_verdict: Verdict | None = None,
    defers_to: Iterable[str] = (),
    repeats: int = 0,
    shrinks: bool = True,
    general_rule: str | None = None,
    mode: str | None = None,
) -> Callable[[Check | Function], Rule]:
    """Register a rule. In `level` and `cites`, an entry holds from its revision until the next entry.

    `on_http` is the level and the citation over HTTP, where they differ from those on stdio.
    """

    def register(function: Check | Function) -> Rule:
        check = function if isinstance(function, Check) else Check(function)
        revisions = [one for one in on if one == _governing(one, transport)]
        terms = {one: Term(_in_force(level, one), _in_force(cites, one)) for one in revisions}
        http_terms = (
            {one: Term(on_http[0], _in_force(on_http[1], one)) for one in revisions} if on_http else {}
        )
        statement = " ".join((check.run.__doc__ or "").split())
        RULES[name] = Rule(
            name,
            statement,
            terms,
            needs,
            check,
            transport,
            role,
            http_terms,
            per_item,
            former_verdict,
            frozenset(defers_to),
            repeats,
            shrinks,
            general_rule,
            mode,
        )
        _TOPICS.update(check.topics)
        _select.cache_clear()
        return RULES[name]

    return register


def _in_force(entries: T | dict[str, T], revision: str) -> T:
    return entries[max(r for r in entries if r <= revision)] if isinstance(entries, dict) else entries


def _governing(revision: str, transport: str | None) -> str:
    """The revision whose terms apply. Streamable HTTP began with 2025-03-26, but can carry older sessions."""
    if transport == "sse":
        return V2024_11_05
    return min(max(revision, V2025_03_26) if transport == "http" else revision, REVISIONS[-1])


@lru_cache(maxsize=4096)
def _select(
    revision: str, transport: str, role: str, topics: frozenset[str], is_flow: bool
) -> list[tuple[Rule, str, Term]]:
    """The rules that have something to look at, each with the revision whose term applies, and that term.

    `is_flow` for the trace of a client's authorization, which is the same on both HTTP transports.
    """
    transport = Transport.HTTP if is_flow else transport
    own = (one for one in RULES.values() if one.role == role and one.transport in (None, transport))
    own = (one for one in own if role == Role.SERVER or (one.mode == AUTH_MODE) == is_flow)
    relevant = (one for one in own if not one.check.topics or one.check.topics & topics)
    governed = ((one, _governing(revision, one.transport)) for one in relevant)
    return [(one, r, term) for one, r in governed if (term := one.on(r, transport))]


@dataclass(frozen=True)
class Judgement:
    failures: list[Failure]
    """One for each cause and place."""
    exercised: set[str]
    """The names of the rules that judged something, whether it passed or not."""
    skips: list[tuple[str, str]] = field(default_factory=list)
    """Each time that a rule declined to judge something: the rule's name, and the reason."""


def view_of(trace: Trace, profile: Profile, spec: Spec) -> View:
    """A trace as the rules for its role read it."""
    if is_auth_trace(trace):
        return AuthView(trace, profile)
    return (ClientView if trace.setup.role == Role.CLIENT else ServerView)(trace, profile, spec)


def apply(view: View) -> Judgement:
    if not view.trace.events or (isinstance(view, ClientView) and not view.began):
        return Judgement([], set())
    breaches: list[tuple[Rule, Breach, Failure]] = []
    exercised, skips = set(), []
    setup, topics = view.trace.setup, frozenset(_TOPICS & view.topics)
    for one, revision, term in _select(
        view.revision, setup.transport, setup.role, topics, isinstance(view, AuthView)
    ):
        if view.trace.throttled and term.strength.verdict is not Verdict.CRASH:
            skips.append((one.name, "the server refused a request as too many"))
            continue
        if view.replies_ambiguous and term.strength.verdict is not Verdict.CRASH:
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
                    breaches.append((one, found, _failure(one, term, revision, found, view)))
    failures: dict[tuple[Cause, str | None], Failure] = {}
    for one, breach, failure in breaches:
        closer = (other for by, other, _ in breaches if by.name in one.defers_to) if one.defers_to else ()
        if not any(_blame_one_input(breach, other) for other in closer):
            first = failures.setdefault(key := (failure.cause, failure.where), failure)
            if not failure.inputs <= first.inputs:
                failures[key] = replace(first, inputs=first.inputs | failure.inputs)
    return Judgement(list(failures.values()), exercised, skips)


def _blame_one_input(one: Breach, other: Breach) -> bool:
    def blamed(source: object) -> set[int]:
        return {id(source), *map(id, source.exchanges if isinstance(source, HttpExchange) else ())}

    return other.source is not None and not blamed(one.source).isdisjoint(blamed(other.source))


def _failure(broken: Rule, term: Term, revision: str, breach: Breach, view: View) -> Failure:
    verdict, basis = breach.strength or term.strength
    setup, traits = view.trace.setup, frozenset(map(str, breach.traits))
    cause = Cause(broken.name, verdict, str(breach.key), traits, setup.transport, setup.role)
    if breach.is_items_own and breach.item:
        cause = replace(cause, item=breach.item)
    method = breach.method if isinstance(breach.method, str) else None
    as_rated = replace(cause, verdict=broken.former_verdict or verdict)
    former_ids = {former.id_of(as_rated) for former in breach.formerly or [Former()]}
    where, summary = _place(broken, breach, view), breach.summary
    is_users = isinstance(view, ServerView) and view.trace.call_timeout is not None
    if breach.is_handlers_own and is_users and where not in (None, SERVER):
        assert isinstance(view, ServerView)
        former_ids.add(cause.id)
        cause = replace(cause, item=places.item_behind(view, breach.source, breach.method) or "")
        kind, _, name = cause.item.partition(":")
        if show(name) not in summary:
            summary += f", in the {kind} {show(name)}"
    ended = view.trace.ended if verdict is Verdict.CRASH else None
    is_reference = not isinstance(view, ServerView) or view.profile.omitted is not None
    crashed_at = None if is_reference or not ended else ended.location
    return Failure(
        cause,
        method,
        summary,
        breach.expected,
        str(breach.observed),
        cite=(breach.clause or term.clause(revision)).url,
        hidden_by=breach.hidden_by,
        is_absence=isinstance(breach.observed, Absence),
        basis=basis,
        where=where,
        aliases=tuple(sorted(former_ids - {cause.id})),
        exit_status=ended.status if ended else None,
        location=breach.raised.location if breach.raised else crashed_at,
        evidence=breach.raised.evidence if breach.raised else None,
        is_in_sdk=bool(ended and ended.is_in_sdk),
        internal_error=_internal_error(breach.source),
        inputs=_inputs(breach, view),
    )


def _internal_error(source: places.Source | None) -> str:
    if not isinstance(source, Exchange) or source.code != -32603:
        return ""
    said = get(source.reply, "error", "message")
    return said[:200] if isinstance(said, str) else ""


def _inputs(breach: Breach, view: View) -> frozenset[int]:
    if not isinstance(view, ServerView):
        return frozenset()
    if isinstance(breach.source, HttpExchange) and not breach.source.exchanges:
        return frozenset([breach.source.at])
    return frozenset(one.at for one in places.inputs_behind(view, breach.source, breach.method))


def _place(broken: Rule, breach: Breach, view: View) -> str | None:
    if breach.item is not None:
        return places.place_of(breach.item, breach.path)
    # A client has no items of its own.
    if not isinstance(view, ServerView) or not places.is_plain(breach.traits):
        return None
    item = places.item_behind(view, breach.source, breach.method)
    return item and places.place_of(item if broken.per_item else SERVER, breach.path)


def show(value: Json) -> str:
    """A value or raw bytes as text, shortened. Error codes and tool names go into keys in this form."""
    if value is ABSENT:
        return "nothing"
    data = value if isinstance(value, bytes) else encode(value)
    text = data[:_SHOWN].decode(errors="backslashreplace")
    return text if len(data) <= _SHOWN else f"{text}... ({len(data)} bytes)"
