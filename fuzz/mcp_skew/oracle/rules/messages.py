"""What a server writes is JSON-RPC, and each response goes with one request."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, TooBig, decode, get, json_type, same
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import STRAY_CANCEL
from mcp_skew.oracle.registry import KEPT, MUST, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import ServerView

_CONFUSED = "Two requests in flight are taken for each other"
RESPONSES = {V2024_11_05: "basic/messages#responses", V2025_03_26: "basic/index#responses"}


@rule(
    "stdout-only-messages",
    MUST,
    {V2024_11_05: "basic/transports#stdio", V2026_07_28: "basic/transports/stdio#receiving-messages"},
    needs="any output",
    transport="stdio",
)
def stdout_only_messages(view: ServerView) -> Checks:
    """Each line on standard output is one JSON-RPC message, in UTF-8."""
    for line in view.lines:
        parts = line.message if isinstance(line.message, list) and line.message else [line.message]
        if all(
            isinstance(part, dict) and part.keys() & {"method", "id", "result", "error"} for part in parts
        ):
            yield KEPT
        elif line.data.strip() and not _beyond_us(line.data):
            summary = "Standard output holds something that is not a message"
            yield Breach(None, summary, "one JSON-RPC message on each line", show(line.data))


def _beyond_us(data: bytes) -> bool:
    try:
        decode(data)
    except ValueError as error:
        return isinstance(error, TooBig)
    return False


def envelope_flaws(message: Json) -> Iterator[tuple[str, str]]:
    """Each flaw as (what is wrong, what should be)."""
    if message.get("jsonrpc") != "2.0":
        yield "no jsonrpc version", '"jsonrpc":"2.0"'
    if "method" in message:
        if not isinstance(message["method"], str):
            yield "a method that is not a string", "a string at /method"
        if not isinstance(message.get("params", {}), dict):
            yield "params that are not an object", "an object at /params, or no params"
        if "id" in message and json_type(message["id"]) not in ("string", "integer"):
            yield (
                "an id that is neither string nor integer",
                "a string or integer id, or none on a notification",
            )
    elif ("result" in message) == ("error" in message):
        yield "both result and error, or neither", "either a result or an error"
    elif "result" in message:
        if not isinstance(message["result"], dict):
            yield "a result that is not an object", "an object at /result"
    elif json_type(get(message, "error", "code")) != "integer":
        yield "an error code that is not an integer", "an integer at /error/code"
    elif not isinstance(get(message, "error", "message"), str):
        yield "an error with no message", "a string at /error/message"


@rule(
    "envelope-valid",
    MUST,
    {V2024_11_05: "basic/messages#responses", V2025_03_26: "basic/index#messages"},
    needs="any message",
)
def envelope_valid(view: ServerView) -> Checks:
    """Every message is JSON-RPC 2.0: a result or an error but never both, and an integer code."""
    for heard in (*view.responses, *view.initiated):
        yield KEPT
        for flaw, expected in envelope_flaws(heard.message):
            method = next((x.method for x in view.exchanges if x.reply is heard.message), heard.method)
            yield Breach(method, f"A message has {flaw}", expected, show(heard.message), flaw)


@rule(
    "id-echoed", MUST, RESPONSES | {V2025_11_25: "basic/index#result-responses"}, needs="an answered request"
)
def id_echoed(view: ServerView) -> Checks:
    """A response carries its request's id, unchanged in type and value; none, if that was unreadable."""
    for exchange in view.exchanges:
        input, got = exchange.input, get(exchange.reply, "id")
        owed = exchange.is_lawful and not exchange.batched and exchange.method != "subscriptions/listen"
        if (
            owed
            and view.is_silent(exchange)
            and view.has_twin(exchange)
            and STRAY_CANCEL not in exchange.circumstances
        ):
            yield Breach(
                input.method, _CONFUSED, f"a response with id {show(input.id)}", "no reply", "crossed"
            )
        if not exchange.replies or input.kind not in ("request", "invalid"):
            continue
        unnamed, failed = got in (None, ABSENT), "error" in exchange.reply
        unreadable = (
            input.kind == "invalid" or exchange.batched or exchange.refused or not exchange.is_defined
        )
        unreadable = unreadable or InputDefect.BAD_META in input.defects
        if same(input.id, got) or (unnamed and unreadable and failed):
            yield KEPT
        elif failed and _answered_badly(view):
            continue
        elif exchange in view.crossed:
            yield Breach(
                input.method,
                _CONFUSED,
                f"id {show(input.id)} on this request's stream",
                show(exchange.reply),
                "crossed",
            )
        elif failed and unreadable and _is_invented(got, exchange.data):
            summary = "An error for a refused input carries an invented id"
            yield Breach(
                input.method, summary, "the request's id, null, or none", show(exchange.reply), "invented"
            )
        elif input.kind == "request" and (unnamed or not unreadable):
            before, after = json_type(input.id), "absent" if unnamed else json_type(got)
            change = {before: "with another value", "absent": "empty"}.get(after, f"as {after}")
            summary = f"A request's {before} id comes back {change}"
            key = "absent" if unnamed else f"{before} to {after}"
            yield Breach(input.method, summary, f"id {show(input.id)}", show(exchange.reply), key)


def _answered_badly(view: ServerView) -> bool:
    """Whether an error may be the server's complaint about an answer to it, and no reply to a request."""
    return any(InputDefect.BAD_ANSWER in exchange.input.defects for exchange in view.exchanges)


def _is_invented(id: Json, data: bytes) -> bool:
    """Whether not even a lenient parser could have read this id out of the bytes."""
    return b"id" not in data.replace(b"\0", b"") or (
        isinstance(id, str)
        and id.isascii()
        and not id.isdigit()
        and b"\\" not in data
        and id.encode() not in data
    )


@rule("one-reply", MUST, RESPONSES, needs="an answered request")
def one_reply(view: ServerView) -> Checks:
    """A request gets one response, and no response comes without a request."""
    # A parser may split broken bytes into several messages, and complain of each.
    if any(exchange.input.kind == "invalid" or not exchange.is_defined for exchange in view.exchanges):
        return
    if view.crossed or _answered_badly(view):
        return
    for exchange in view.answered():
        twice = len(exchange.replies) > 1
        yield (
            Breach(
                exchange.method,
                "A request is answered twice",
                "one response",
                show(exchange.replies),
                "twice",
            )
            if twice
            else KEPT
        )
    for heard in view.strays:
        yield Breach(None, "A response answers no request", "no response", show(heard.message), "unasked")


@rule(
    "notification-unanswered",
    MUST,
    {V2024_11_05: "basic/messages#notifications", V2025_03_26: "basic/index#notifications"},
    needs="a notification",
)
def notification_unanswered(view: ServerView) -> Checks:
    """A notification gets no response, even if its method is unknown or its params are wrong."""
    unreadable = {
        InputDefect.BAD_ENVELOPE,
        InputDefect.DOUBTFUL,
        InputDefect.BATCH,
        InputDefect.AMBIGUOUS,
        InputDefect.BAD_META,
    }
    for exchange in view.exchanges:
        if (
            exchange.input.kind == "notification"
            and unreadable.isdisjoint(exchange.input.defects)
            and not exchange.batched
            and not exchange.refused
        ):
            summary = "A notification is answered"
            yield (
                Breach(exchange.method, summary, "no response", show(exchange.reply))
                if exchange.replies
                else KEPT
            )


@rule(
    "no-batches",
    MUST,
    {V2025_06_18: "basic/transports#stdio", V2026_07_28: "basic/transports/stdio#receiving-messages"},
    since=V2025_06_18,
    needs="any output",
)
def no_batches(view: ServerView) -> Checks:
    """A server sends no batches. How it answers one is left open."""
    if view.revision_known and not any(
        exchange.data.lstrip()[:1] == b"[" or exchange.batched for exchange in view.exchanges
    ):
        for line in view.lines:
            batch = isinstance(line.message, list) and isinstance(get(line.message, 0), dict)
            yield Breach(None, "A batch is sent", "one message at a time", show(line.data)) if batch else KEPT
