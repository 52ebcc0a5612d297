"""Make an outcome of a trace, and say what an outcome has at the place that a saved change is about."""

import re
from collections.abc import Iterable
from hashlib import sha256
from json import dumps

from hypothesis_mcp.generate.leaks import CENSUS
from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, parse, path_of, walk
from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.model.finding import Failure
from mcp_skew.model.trace import Truncated
from mcp_skew.oracle.auth_view import AuthView
from mcp_skew.oracle.compare.auth_outcome import auth_turns
from mcp_skew.oracle.compare.client_outcome import client_turns
from mcp_skew.oracle.compare.deltas import INSIDE
from mcp_skew.oracle.compare.drafts import Draft
from mcp_skew.oracle.compare.outcome import Outcome, OutcomeKind, Part, Turn, encoded
from mcp_skew.oracle.compare.protection_outcome import protection_turns
from mcp_skew.oracle.compare.server_outcome import server_turns
from mcp_skew.oracle.compare.sites import Site
from mcp_skew.oracle.http_exchange import CREDENTIALS
from mcp_skew.oracle.places import general_pointer
from mcp_skew.oracle.registry import View, show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.protocol.reuse import original_ids


def outcome(view: View, failures: Iterable[Failure] = (), position: int = 0) -> Outcome | None:
    """None if the case was not played, or not all of what came back is known.

    `position` is the case's on its connection, by which its ids were shifted.
    """
    trace = view.trace
    if not trace.events or trace.throttled or any(isinstance(event, Truncated) for event in trace.events):
        return None
    host = None
    if isinstance(view, ServerView):
        # What a process holds differs between any two, and `no-growth` judges it.
        if view.profile.omitted is not None and any(
            x.param("name") == CENSUS for x in view.sent("tools/call")
        ):
            return None
        drafts = protection_turns(view) if CREDENTIALS in view.topics else server_turns(view)
        host = next((value for http in view.all_http for value in http.sent("Host")), None)
    else:
        drafts = auth_turns(view) if isinstance(view, AuthView) else client_turns(view)

    # A server on this machine may give itself either name.
    address = host and re.escape(host).replace(re.escape("127.0.0.1"), r"(?:127\.0\.0\.1|localhost)").encode()

    def finished(draft: Draft) -> Turn:
        parts = ((part, original_ids(encoded(value), position)) for part, value in draft.parts.items())
        # Two servers have two addresses, which is no difference between them.
        parts = ((part, re.sub(address, b"$HOST", data) if address else data) for part, data in parts)
        id = original_ids(draft.request_id, position)
        return Turn(draft.name, draft.method, draft.input, draft.kind, draft.code, (*parts,), draft.item, id)

    condemned = [one for one in failures if one.cause.verdict.condemns]
    faults = frozenset((one.cause, one.where) for one in condemned)
    blamed = frozenset(
        ((one.cause, one.where), draft.name)
        for one in condemned
        for draft in drafts[1:]
        if _is_behind(draft, one)
    )
    return Outcome(tuple(map(finished, drafts)), trace.setup.role, faults, blamed)


def _is_behind(draft: Draft, failure: Failure) -> bool:
    """A client's failure is known only by its method."""
    return draft.method == failure.method if draft.at is None else draft.at in failure.inputs


def value_at(turn: Turn, part: Part, path: Path) -> Json:
    value = turn.value(part)
    for step in path:
        if step == INSIDE and isinstance(value, str):
            value = parse(value.encode(errors="replace"))
        else:
            value = get(value, str(step) if isinstance(value, dict) else step)
    return value


def describe(one: Outcome, key: str, at: str = "") -> str:
    """Equal for targets that behave alike there. A case of release 0.1.0 has only its `key` to say where."""
    if not at:
        return _by_key(one, key)
    name, *rest = path_of(at) or ("",)
    if one.turns[0].kind is not OutcomeKind.OPEN:
        return one.turns[0].label
    if (turn := one.turn(str(name))) is None:
        return "it was not sent"
    if not rest or rest[0] not in [*Part] or not turn.data(part := Part(str(rest[0]))):
        return turn.label
    site, value = Site(part, tuple(rest[1:]), turn, one.role), value_at(turn, part, tuple(rest[1:]))
    if site.is_opaque and value is not ABSENT:
        return f"{site.shown} is present"
    return f"{site.shown} is {_fingerprint(value)}"


def _by_key(one: Outcome, key: str) -> str:
    if len(one.turns) != 2 or one.turns[0].kind is not OutcomeKind.OPEN:
        return ""
    connection, turn = one.turns
    where = key.rpartition(" ")[2]
    if turn.kind is not OutcomeKind.RESULT or not where.startswith("/"):
        return turn.label
    result = turn.value(Part.RESULT)
    if (listed := get(connection.value(Part.LISTS), str(turn.method), "items")) is not ABSENT:
        result = result | {LISTS[str(turn.method)]: [*listed.values()]}
    values = (value for path, value in walk(result) if general_pointer(path) == where)
    # As that release did, whose keys were about the presence of an object and not its members.
    is_whole = re.search("/(structuredContent|text)$", where)
    shown = (
        "present" if isinstance(v, dict) and not is_whole else _fingerprint(v)
        for v in values
        if v is not None
    )
    return f"{where} is {' and '.join(dict.fromkeys(shown)) or 'absent'}"


def _fingerprint(value: Json) -> str:
    """A value as short text that no other value has: a digest stands for whatever is cut off."""
    if value is ABSENT:
        return "absent"
    data = dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode(
        errors="backslashreplace"
    )
    text = show(data)
    return text if text.encode() == data else f"{text} sha256:{sha256(data).hexdigest()[:12]}"
