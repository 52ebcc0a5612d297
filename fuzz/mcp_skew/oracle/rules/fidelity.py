"""What the rules on fidelity share. They hold only for a reference server, whose every answer is known."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, wraps

from hypothesis_mcp.jsontext import ABSENT, Json, get
from mcp_skew.oracle.departures import Departure
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.places import general_pointer
from mcp_skew.oracle.registry import PASS, Breach, Checks, Function, rule, show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import FIDELITY
from mcp_skew.reference.answers import JsonText
from mcp_skew.reference.declaration import Declaration, declaration

REFERENCE = "a reference server that declares it"
fidelity_rule = partial(rule, level=FIDELITY, needs=REFERENCE)


def on_reference(check: Callable[[ServerView, Declaration], Checks]) -> Function:
    """Give a check what this server declared. On any other server it has nothing to say."""

    @wraps(check)
    def run(view: ServerView) -> Checks:
        if view.profile.omitted is not None and view.revision_known:
            yield from check(view, declaration(view.profile.omitted))

    return run


def shown(declared: Json) -> str:
    """A declared value as text."""

    def plain(value: Json) -> Json:
        if isinstance(value, JsonText):
            return show(value.values[0])
        if isinstance(value, dict):
            return {name: plain(member) for name, member in value.items()}
        return [plain(item) for item in value] if isinstance(value, list) else value

    return show(plain(declared))


def member_breaches(
    found: Iterable[Departure], subject: str, part: Exchange | Incoming, item: str | None
) -> Iterator[Breach]:
    """`subject` names what holds the members, and is hashed into ids. The same member in any item is one cause."""
    for one in found:
        # All of `_meta` goes through the same code.
        path = one.path[: one.path.index("_meta") + 1] if "_meta" in one.path else one.path
        where, verb = general_pointer(path), "loses" if one.got is ABSENT else "alters"
        # A method's name keeps its case.
        summary = f"{subject[0].upper() if ' ' in subject else subject[0]}{subject[1:]} {verb} {where}"
        yield Breach(
            part.method,
            summary,
            shown(one.declared),
            show(one.got),
            f"{subject} {verb} {where}",
            source=part,
            item=item,
            path=path,
        )


def or_pass(breaches: Iterable[Breach]) -> Checks:
    found = list(breaches)
    yield from found or (PASS,)


def is_shelved(view: ServerView, exchange: Exchange) -> bool | None:
    """Whether the transient items exist while a request is served. None if the trace does not tell."""
    calls = [x for x in view.sent("tools/call") if x.param("name") == "shelve"]
    end = exchange.answered_at or 0
    if not calls or any(x.answered_at is None or (x.at < end and x.answered_at > exchange.at) for x in calls):
        return None
    latest = next((x for x in reversed(calls) if x.at < exchange.at), None)
    if latest is None or not latest.is_valid or get(latest.result, "content", 0, "text") != "Shelved.":
        return None
    return bool(latest.param("arguments", "present"))
