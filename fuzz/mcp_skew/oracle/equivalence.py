"""Work out from their bytes which requests of a trace mean the same, and how their forms differ."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from hypothesis_mcp.case.headers import CHUNKED, NAME, PARAM, decoded
from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import ABSENT, STRING, Json, encode, get, put
from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.model.identity import Token
from mcp_skew.model.trace import Message
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import InputDefect, Oddity

# These say how a request travels, and nothing of what it asks.
_FRAMING = ("content-length", "transfer-encoding", "connection")
_READ_ONLY = ("ping", "server/discover", *LISTS)
_QUALITY = re.compile(r"q=(1(\.0{0,3})?|0\.(?=0*[1-9])[0-9]{1,3})")


class Respect(Token):
    """A respect in which two requests can differ and still mean the same."""

    ORDER = "member order", "the order of its members"
    WHITE_SPACE = "white space", "white space between its tokens"
    ESCAPES = "escapes", "whether its strings use escapes"
    ID = "id", "the type or sign of its id"
    IN_PARAMS = "unknown member in params", "an unknown member in params"
    IN_META = "unknown member in _meta", "an unknown member in _meta"
    PARAMS = "absent or empty params", "whether params is absent or empty"
    ARGUMENTS = "absent or empty arguments", "whether arguments is absent or empty"
    SPLIT = "split write", "whether it is written in one piece"
    TRAFFIC = "unrelated traffic", "an unrelated message just before it"
    HEADER_CASE = "header case", "the case of its headers' names"
    HEADER_ORDER = "header order", "the order of its headers"
    HEADER_VALUE = "spelling of {}", "an equivalent {} header"


@dataclass(frozen=True)
class Said:
    """One request, and the form in which it was said."""

    exchange: Exchange
    form: dict[Respect, object]
    http: HttpExchange | None

    @property
    def headers(self) -> list[tuple[str, str]]:
        sent = self.http.request.headers if self.http else ()
        return [(name, value) for name, value in sent if name.lower() != "content-length"]

    @property
    def unknown_members(self) -> list[str]:
        return [*_unknown(self.exchange.param()), *_unknown(self.exchange.param("_meta"))]

    @property
    def is_chunked(self) -> bool:
        return CHUNKED in self.headers


def differences(one: Said, other: Said) -> list[tuple[Respect, str]]:
    """Each respect in which two forms differ, with the header's name if it is about one."""
    found = [(respect, "") for respect in one.form if one.form[respect] != other.form[respect]]
    ours, theirs = ({name.lower(): value for name, value in said.headers} for said in (one, other))
    # Replacing a header also moves it, so a plainer difference is named only where there is no other.
    if names := {name for name, _ in ours.items() ^ theirs.items()}:
        general = {f"{PARAM}*".lower() if name.startswith(PARAM.lower()) else name for name in names}
        return found + [(Respect.HEADER_VALUE, name) for name in sorted(general)]
    if sorted(one.headers) != sorted(other.headers):
        return [*found, (Respect.HEADER_CASE, "")]
    return found if one.headers == other.headers else [*found, (Respect.HEADER_ORDER, "")]


def equivalent_requests(view: ServerView, at_least: int) -> Iterator[list[Said]]:
    """Groups of valid requests that mean the same, with nothing between them that could change an answer."""
    carriers = {x: http for http in view.all_http for x in http.exchanges}
    groups: dict[object, list[Exchange]] = {}
    for x in filter(_is_ordinary, view.exchanges):
        meaning = json.dumps(_essence(x.input.message), sort_keys=True), _header_meanings(carriers.get(x))
        groups.setdefault(meaning, []).append(x)
    for group in (one for one in groups.values() if len(one) >= at_least):
        span = view.exchanges[view.exchanges.index(group[0]) : view.exchanges.index(group[-1]) + 1]
        if all(x in group or _is_unrelated(x) for x in span):
            after = {x: before.method for before, x in pairwise(span) if before not in group}
            yield [Said(x, _form(view, x) | {Respect.TRAFFIC: after.get(x)}, carriers.get(x)) for x in group]


def _is_ordinary(x: Exchange) -> bool:
    """What an override of the headers amounts to is read from the headers themselves."""
    return x.kind == "request" and x.traits <= {InputDefect.HTTP, Oddity.PADDED} and not x.cancelled_at


def _is_unrelated(x: Exchange) -> bool:
    if x.input.only(InputDefect.UNKNOWN_METHOD):
        return True
    # A cancellation that named one of the group has taken that request out of it.
    return not x.input.defects and x.method in (*_READ_ONLY, "notifications/cancelled")


def _unknown(members: Json) -> list[str]:
    """A server may read members that no schema has, so only an invented name is known to mean nothing."""
    return list(filter(is_never_issued, members)) if isinstance(members, dict) else []


def _essence(message: Json) -> Json:
    """The message less its id, its unknown members, and the optional objects that are then empty."""
    for holder in (("params", "_meta"), ("params",)):
        for name in _unknown(get(message, *holder)):
            message = put(message, (*holder, name), ABSENT)
    for place in (("params", "_meta"), ("params", "arguments"), ("params",)):
        if get(message, *place) == {}:
            message = put(message, place, ABSENT)
    return put(message, ("id",), ABSENT)


def _form(view: ServerView, x: Exchange) -> dict[Respect, object]:
    message, event = x.input.message, view.trace.events[x.at]
    assert isinstance(event, Message)
    return {
        Respect.ORDER: (encode(_essence(message)), [name for name in message if name != "params"]),
        Respect.WHITE_SPACE: bool(re.search(rb"\s", STRING.sub(b"", x.data))),
        Respect.ESCAPES: STRING.findall(x.data) != STRING.findall(encode(message)),
        Respect.ID: _kind_of_id(x.id),
        Respect.IN_PARAMS: bool(_unknown(x.param())),
        Respect.IN_META: bool(_unknown(x.param("_meta"))),
        Respect.PARAMS: x.param() == {},
        Respect.ARGUMENTS: x.param("arguments") == {},
        Respect.SPLIT: event.was_split,
    }


def _kind_of_id(id: int | str) -> object:
    return (id > 0, id < 0) if isinstance(id, int) else ("text", bool(id), id.isdigit())


def _header_meanings(http: HttpExchange | None) -> object:
    if http is None:
        return None
    headers = [(name.lower(), value.strip(" \t")) for name, value in http.request.headers]
    meant = (repr((name, _meaning(name, value))) for name, value in headers if not _only_frames(name, value))
    return http.verb, *sorted(meant)


def _only_frames(name: str, value: str) -> bool:
    return name in _FRAMING and (value.isdigit() or value in ("chunked", "close", "keep-alive"))


def _meaning(name: str, value: str) -> object:
    """One value for all the spellings of a header that RFC 9110 or MCP makes equivalent."""
    if name == NAME.lower() or name.startswith(PARAM.lower()):
        return decoded(value)
    if name not in ("accept", "content-type"):
        return value
    types = []
    for item in value.lower().split(","):
        media_type, *parameters = (part.strip(" \t") for part in item.split(";"))
        # A weight above zero leaves a type acceptable, and JSON is UTF-8 whether or not that is said.
        idle = _QUALITY.fullmatch if name == "accept" else re.compile('charset=(utf-8|"utf-8")').fullmatch
        types.append((media_type, *(one for one in parameters if not idle(one))))
    return sorted(types)
