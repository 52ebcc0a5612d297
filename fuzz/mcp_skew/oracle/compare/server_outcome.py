"""Read a server's trace as turns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, get, items, put, same
from hypothesis_mcp.spec.methods import LISTS, METHODS
from hypothesis_mcp.spec.shapes import properties
from mcp_skew.model.finding import SERVER
from mcp_skew.oracle.compare.drafts import Draft, header_values, spelling
from mcp_skew.oracle.compare.outcome import (
    CONNECTION,
    KEY,
    InputClass,
    OutcomeKind,
    Part,
    Setting,
    ValidInput,
    labelled,
)
from mcp_skew.oracle.compare.sites import OWN_IDS
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.expectations import EXPECTATIONS
from mcp_skew.oracle.http_exchange import HeaderDefect, HttpExchange
from mcp_skew.oracle.places import LISTED, named_by
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import InputDefect

_FORM: Final = ("params", "requestedSchema")
_ID_TYPES: Final = {int: "an integer", str: "a string"}
_CANCELLED: Final = ("params", "requestId")
_TOOLS_OWN: Final = {InputDefect.UNKNOWN_TOOL, InputDefect.BAD_ARGUMENTS}
_ADJECTIVES: Final = {defect: f"a {defect.name.lower()}" for defect in HeaderDefect} | {
    HeaderDefect.ADDED: "an unexpected",
    HeaderDefect.ENDED: "an ended session's",
    HeaderDefect.UNCLEAR: "an odd",
}


def server_turns(view: ServerView) -> list[Draft]:
    by_stream = {http.request.stream: http for http in view.all_http}
    bodiless = [http for http in view.all_http if not http.exchanges]
    turns: dict[Exchange | HttpExchange, Draft] = {}
    seen = Counter[str]()
    sources: list[Exchange | HttpExchange] = [*view.exchanges, *bodiless]
    for source in sorted(sources, key=lambda one: one.at):
        if isinstance(source, HttpExchange):
            turn, word = _of_bodiless(source), source.verb
        else:
            turn = _of_exchange(source, by_stream.get(source.stream or 0), view)
            word = source.method or source.kind
        seen[word] += 1
        turn.name, turn.at, turns[source] = f"{word} {seen[word]}", source.at, turn
    streams = {
        number: turns[http.exchanges[0] if http.exchanges else http] for number, http in by_stream.items()
    }
    for number, turn in streams.items():
        turn.parts[Part.HTTP] = _http(by_stream[number])
    return [_of_connection(view, turns, streams), *turns.values()]


def _of_exchange(exchange: Exchange, http: HttpExchange | None, view: ServerView) -> Draft:
    method = exchange.method or _method_served(exchange)
    item = named_by(exchange, view.revision_profile.catalog)
    turn = Draft(method, _input_class(exchange, http, view), item=None if item == SERVER else item)
    if exchange.kind == "request":
        turn.request_id = encode(exchange.input.message["id"])
    _fill(turn, exchange.replies, exchange.status, is_owed_reply=exchange.kind in ("request", "invalid"))
    refusals = (get(x.input.message, "error", "code") for x in view.exchanges if x.kind == "response")
    if turn.kind is OutcomeKind.ERROR and any(
        same(code, exchange.code) for code in refusals if code is not ABSENT
    ):
        # The code is then as random as the case, and the cause is that it is passed on.
        turn.code = "with the client's code"
    # If the defect is not the tool's to notice, a tool error shows only that the SDK let it through.
    if get(exchange.result, "isError") is True and _TOOLS_OWN.issuperset(exchange.input.defects):
        turn.kind = OutcomeKind.TOOL_ERROR
    if method in LISTS and isinstance(get(exchange.result, LISTS[method]), list):
        # Items move between pages, so they are compared by name, under Part.LISTS.
        turn.parts[Part.RESULT] = exchange.result | {LISTS[method]: []}
    if isinstance(asked := get(exchange.result, "inputRequests"), dict):
        # Their keys are the server's own, so they are matched by method.
        keyed = (put(_without_form(one), (KEY,), key) for key, one in asked.items())
        turn.parts[Part.RESULT] = exchange.result | {"inputRequests": sorted(keyed, key=_method)}
    return turn


def _method_served(exchange: Exchange) -> str | None:
    """For an input that is not JSON but got a result, the method that the server will have read in it."""
    named = (name for name in METHODS if f'"{name}"'.encode() in exchange.data)
    return None if exchange.result is ABSENT else next(named, None)


def _method(message: Json) -> str:
    return str(get(message, "method"))


def _without_form(message: Json) -> Json:
    """Forms are compared by their meaning, under Part.FORMS."""
    return put(message, _FORM, "given") if isinstance(get(message, *_FORM), dict) else message


def _forms(view: ServerView) -> list[Json]:
    asked = (get(x.result, "inputRequests") for x in view.exchanges)
    embedded = (one for requests in asked if isinstance(requests, dict) for one in requests.values())
    forms = (get(one, *_FORM) for one in (*(sent.message for sent in view.initiated), *embedded))
    return [form for form in forms if isinstance(form, dict)]


def _of_bodiless(http: HttpExchange) -> Draft:
    traits = _verb(http) | _bad_headers(http)
    input = InputClass.unusual(traits, is_transport_neutral=False)
    turn = Draft(None, input._replace(is_valid=http.verb in ("GET", "DELETE") and not http.bad_headers))
    _fill(turn, http.replies, http.status or None, is_owed_reply=not http.status)
    return turn


def _fill(turn: Draft, replies: Sequence[Json], status: int | None, *, is_owed_reply: bool) -> None:
    if not replies:
        if status is not None and status >= 300:
            turn.kind, turn.code = OutcomeKind.HTTP_ERROR, str(status)
        else:
            turn.kind = OutcomeKind.NO_REPLY if is_owed_reply else OutcomeKind.ACCEPTED
        return
    reply = replies[0]
    if "error" in reply:
        turn.kind, turn.code = OutcomeKind.ERROR, show(get(reply, "error", "code"))
    else:
        turn.kind = OutcomeKind.RESULT if isinstance(reply.get("result"), dict) else OutcomeKind.NOT_AN_OBJECT
    turn.parts |= {part: reply[part] for part in (Part.RESULT, Part.ERROR) if part in reply}
    turn.parts[Part.ENVELOPE] = {name: reply[name] for name in reply if name not in (Part.RESULT, Part.ERROR)}
    if replies[1:]:
        turn.parts[Part.MORE_REPLIES] = replies[1:]


def _input_class(exchange: Exchange, http: HttpExchange | None, view: ServerView) -> InputClass:
    input = exchange.input
    defects = [one for one in input.defects if one is not InputDefect.HTTP]
    traits = labelled(*(EXPECTATIONS[defect].compared_as or defect for defect in defects))
    is_neutral = not any(EXPECTATIONS[defect].transports_may_differ for defect in defects)
    if exchange.cancelled_at is not None or exchange.kind == "blank":
        traits |= labelled(Setting.BLANK if exchange.kind == "blank" else Setting.CANCELLED)
        is_neutral = False
    if http and InputDefect.HTTP in input.defects:
        is_neutral = False
        traits |= _bad_headers(http)
        if http.verb != "POST" or (http.request.override and http.request.override.to):
            traits |= _verb(http)
    if traits:
        return InputClass.unusual(traits, is_transport_neutral=is_neutral)
    return _valid_class(exchange, view)._replace(is_transport_neutral=is_neutral)


def _valid_class(exchange: Exchange, view: ServerView) -> InputClass:
    if exchange.kind == "response":
        return InputClass.valid(ValidInput.ANSWER)
    if exchange.method not in ("tools/call", "prompts/get"):
        return InputClass.valid(ValidInput.REQUEST, exchange.method)
    name, arguments = exchange.param("name"), exchange.param("arguments")
    catalog = view.revision_profile.catalog
    # A prompt may have been listed only since the probe.
    if exchange.method == "prompts/get" and name not in catalog.prompt_named:
        return InputClass.valid(ValidInput.CALL, exchange.method, show(name))
    declared = properties(catalog.arguments(exchange.method, name))
    # The SDK decides what happens to an undeclared argument, whichever tool or prompt is named.
    if isinstance(arguments, dict) and arguments.keys() - declared.keys():
        return InputClass.valid(ValidInput.UNDECLARED_ARGUMENT, exchange.method)
    return InputClass.valid(ValidInput.CALL, exchange.method, show(name))


def _bad_headers(http: HttpExchange) -> dict[str, str]:
    return {
        Setting.HEADER.format(defect.name.lower(), name): Setting.HEADER.label.format(
            _ADJECTIVES[defect], name
        )
        for name, defect in http.bad_headers.items()
    }


def _verb(http: HttpExchange) -> dict[str, str]:
    if to := http.request.override and http.request.override.to:
        return {to: f"a request to {to}"}
    return {
        Setting.VERB.format(http.verb): Setting.VERB.label.format(http.verb)
        + " with no body" * (http.verb == "POST")
    }


def _http(http: HttpExchange) -> Json:
    if http.response is None:
        return {}
    found = {"status": http.status, "headers": header_values(http.response.headers)}
    if http.endpoint is not None:
        found["endpoint"] = http.endpoint
    if http.response.redirects:
        found["redirects"] = http.response.redirects
    events = [
        (event.has_data, {name: getattr(event, name) for name in ("event", "id", "retry")})
        for event in http.events
    ]
    fields = [(has_data, {k: v for k, v in own.items() if v is not None}) for has_data, own in events]
    # How many messages there are is compared elsewhere.
    if with_data := [own for has_data, own in fields if has_data]:
        found["event"] = with_data[-1]
    if empty := [own for has_data, own in fields if not has_data]:
        found["emptyEvents"] = empty
    if http.closed and http.closed.body and not http.payloads:
        found["body"] = http.closed.body.decode(errors="backslashreplace")
    found["stream"] = http.closed.how if http.closed else "open"
    return found


def _of_connection(
    view: ServerView, turns: dict[Exchange | HttpExchange, Draft], streams: dict[int, Draft]
) -> Draft:
    inputs = [turn for turn in turns.values() if turn.input != InputClass.valid(ValidInput.ANSWER)]
    main = next((turn for turn in inputs if turn.item), None) or next(reversed(inputs), None)
    main = main or Draft(None, InputClass.unusual(labelled(Setting.BLANK)))
    turn = Draft(main.method, main.input, OutcomeKind.OPEN, item=main.item, name=CONNECTION)
    if view.trace.ended:
        turn.kind = OutcomeKind.ENDED
        return turn
    order = [(x.answered_at, f"the reply to {turns[x].name}") for x in view.exchanges if x.answered_at]
    messages: dict[str, list[Json]] = {}
    names, used = _request_names(view), set[tuple[Path, bytes]]()
    for one in view.initiated:
        method = one.method if isinstance(one.method, str) else show(one.method)
        route = {"stream": streams[one.stream].name} if one.stream in streams else {}
        message = _without_own_ids(_without_form(one.message), names, used)
        messages.setdefault(method, []).append(message | route)
        order.append((one.at, method))
    unread = (line for line in view.lines if not isinstance(line.message, dict | list))
    other = [
        *(line.data.decode(errors="backslashreplace") for line in unread),
        *(s.message for s in view.strays),
    ]
    turn.parts = {Part.MESSAGES: messages, Part.LISTS: dict(_lists(view)), Part.OTHER_OUTPUT: other}
    turn.parts[Part.ORDER] = [name for _, name in sorted(order, key=lambda pair: pair[0])]
    turn.parts[Part.FORMS] = _forms(view)
    turn.parts[Part.SPELLING] = spelling(view.lines)
    if view.after_eof:
        turn.parts[Part.AFTER_EOF] = "it exits" if view.after_eof.exited else "it keeps running"
    return turn


def _request_names(view: ServerView) -> dict[bytes, str]:
    """A name such as "ping 2" for each of the server's own requests, by its encoded id."""
    names, seen = dict[bytes, str](), Counter[str]()
    for one in (one for one in view.initiated if isinstance(one.method, str) and "id" in one.message):
        seen[one.method] += 1
        names.setdefault(encode(one.message["id"]), f"{one.method} {seen[one.method]}")
    return names


def _without_own_ids(message: Json, names: dict[bytes, str], used: set[tuple[Path, bytes]]) -> Json:
    """A server often counts its requests, so their ids depend on what its connection was sent before.

    What can be compared is the type of an id or a token, whether it repeats one of those in `used`, to which
    it is added, and which request a cancellation names.
    """
    for path in OWN_IDS if "id" in message else ():
        if kind := _ID_TYPES.get(type(value := get(message, *path))):
            key = path, encode(value)
            message = put(message, path, f"({kind} that was used before)" if key in used else f"({kind})")
            used.add(key)
    cancelled = get(message, *_CANCELLED) if message["method"] == "notifications/cancelled" else ABSENT
    name = cancelled is not ABSENT and names.get(encode(cancelled))
    return put(message, _CANCELLED, f"(the id of {name})") if name else message


def _lists(view: ServerView) -> Iterator[tuple[str, Json]]:
    for method, member in LISTS.items():
        pages = [x for x in view.sent(method) if isinstance(get(x.result, member), list)]
        if not pages:
            continue
        # A page that was asked for twice is read once.
        by_cursor = {encode(_cursor(x)): x.result for x in reversed(pages)}
        chain, is_complete = _from_the_first(by_cursor)
        named: dict[str, Json] = {}
        as_sent = [*reversed(by_cursor.items())]
        for cursor, page in sorted(as_sent, key=lambda pair: pair[0] not in chain):
            # A server may ignore a cursor that it never gave out, and list the same items again.
            earlier = () if cursor in chain else set(named)
            for item in items(page, member):
                name = get(item, LISTED[method][1])
                if not (isinstance(name, str) and name in earlier):
                    is_new = isinstance(name, str) and name not in named
                    named[name if is_new else f"(item {len(named) + 1})"] = item
        yield method, {"complete": is_complete, "items": named}


def _cursor(exchange: Exchange) -> Json:
    return None if (cursor := exchange.param("cursor")) is ABSENT else cursor


def _from_the_first(by_cursor: dict[bytes, Json]) -> tuple[set[bytes], bool]:
    """The cursors of the pages that the first leads to, and whether the last of those names no next."""
    chain, cursor = set[bytes](), None
    while (key := encode(cursor)) in by_cursor and key not in chain:
        chain.add(key)
        if not isinstance(cursor := by_cursor[key].get("nextCursor"), str):
            return chain, True
    return chain, False
