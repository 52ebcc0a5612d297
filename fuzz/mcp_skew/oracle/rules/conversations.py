"""Cancellation, progress, logging, and how a connection begins and ends."""

import re

from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, json_type, same
from hypothesis_mcp.spec.revisions import (
    LOG_LEVEL_KEY,
    SERVER_INFO_KEY,
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
    is_modern,
)
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import STRAY_CANCEL, Exchange, Incoming
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import ServerView

_CANCELLATION = "basic/utilities/cancellation#behavior-requirements"
_LABEL = r"[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?"
_META_KEY = re.compile(rf"({_LABEL}(\.{_LABEL})*/)?([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?")


def notified(view: ServerView, method: str) -> list[Incoming]:
    """The target's messages of one method, where it is certain which revision's rules they fall under."""
    found = [heard for heard in view.initiated if heard.method == method]
    return found if found and view.revision_known else []


def all_readable(view: ServerView) -> bool:
    """Whether each input was plainly a request, a notification or an answer, so none hides a request."""
    return not any(
        x.input.kind == "invalid" or InputDefect.BAD_META in x.input.defects for x in view.exchanges
    )


@rule(
    "cancelled-unanswered",
    SHOULD,
    _CANCELLATION,
    needs="a tool that takes long enough to be cancelled",
    transport="stdio",
)
def cancelled_unanswered(view: ServerView) -> Checks:
    """A server that stops a cancelled request sends no response. One that lets it finish may.

    Over HTTP another clause asks for a response on every request's stream, so either will do there.
    """
    for exchange in view.exchanges:
        if exchange.cancelled_at is None or exchange.cancelled_at == exchange.at or view.left:
            continue
        if not exchange.is_lawful or not _would_succeed(exchange, view):
            continue
        # A result may have raced the cancellation, but an error can only be the server's answer to it.
        if exchange.code is not ABSENT and not exchange.refused:
            summary = "A cancelled request is answered with an error"
            yield Breach(exchange.method, summary, "no response", show(exchange.reply))
        else:
            yield KEPT


def _would_succeed(exchange: Exchange, view: ServerView) -> bool:
    return exchange.method == "tools/call" and any(
        all(same(exchange.input.param(name), get(call, name)) for name in ("name", "arguments"))
        for call in view.revision_profile.catalog.slow
    )


@rule(
    "stray-cancel-ignored",
    SHOULD,
    "basic/utilities/cancellation#error-handling",
    needs="a tool that takes long enough to be cancelled",
)
def stray_cancel_ignored(view: ServerView) -> Checks:
    """A cancellation that names no running request is ignored: "7" does not name request 7."""
    for exchange in view.exchanges:
        if STRAY_CANCEL not in exchange.circumstances or exchange.cancelled_at or not exchange.is_owed_reply:
            continue
        # Whatever else is unusual about a request may be why it goes unanswered.
        if exchange.method == "subscriptions/listen" or exchange.traits - {STRAY_CANCEL}:
            continue
        stopped = exchange.code is not ABSENT and exchange.is_lawful and _would_succeed(exchange, view)
        if view.is_silent(exchange) or (stopped and not view.left and not exchange.refused):
            summary = "A cancellation of another id stops a request"
            observed = show(exchange.reply) if stopped else "no reply"
            yield Breach(
                exchange.method, summary, f"the result of request {show(exchange.input.id)}", observed
            )
        elif exchange.replies:
            yield KEPT


@rule("cancels-only-own", MUST, _CANCELLATION, needs="a cancellation from the server")
def cancels_only_own(view: ServerView) -> Checks:
    """A server cancels only requests of its own, and from 2026-07-28 only `subscriptions/listen`."""
    for heard in notified(view, "notifications/cancelled"):
        if is_modern(view.revision):
            lawful = [x.input.id for x in view.exchanges if x.method == "subscriptions/listen"]
        else:
            lawful = [own.message["id"] for own in view.initiated if "id" in own.message]
        if heard.param("requestId") is ABSENT or any(same(id, heard.param("requestId")) for id in lawful):
            yield KEPT
        else:
            summary = "A request is cancelled that is not the server's to cancel"
            yield Breach(heard.method, summary, "no such notification", show(heard.message))


@rule(
    "progress-valid",
    MUST,
    "basic/utilities/progress#behavior-requirements",
    needs="a tool that reports progress",
)
def progress_valid(view: ServerView) -> Checks:
    """Progress names the token of a running request, rises each time, and stops when the request ends."""
    latest: dict[Exchange, Json] = {}
    for heard in notified(view, "notifications/progress") if all_readable(view) else ():
        token, value = heard.param("progressToken"), heard.param("progress")
        owners = [
            x
            for x in view.exchanges
            if x.at < heard.at and same(x.input.param("_meta", "progressToken"), token)
        ]
        # A task's token outlives the response that created it.
        live = [x for x in owners if x.is_open(heard.at) or get(x.result, "task") is not ABSENT]
        if not live:
            # Two HTTP streams are read in no fixed order.
            if not owners or heard.stream in (None, *(x.stream for x in owners)):
                summary = (
                    "Progress comes after the response"
                    if owners
                    else "Progress names a token that was not given"
                )
                expected = "progress only for the token of a running request"
                yield Breach(
                    heard.method, summary, expected, show(heard.message), "late" if owners else "token"
                )
        elif len(live) == 1 and json_type(value) in ("integer", "number"):
            if live[0] in latest and value <= latest[live[0]]:
                expected = f"more than {show(latest[live[0]])}"
                yield Breach(heard.method, "Progress does not rise", expected, show(heard.message), "rise")
            latest[live[0]] = value
            yield KEPT


@rule(
    "logs-on-request",
    MUST,
    "server/utilities/logging#per-request-log-level",
    since=V2026_07_28,
    needs="a tool that logs",
)
def logs_on_request(view: ServerView) -> Checks:
    """Log messages go only with a running request that carries a log level."""
    for heard in notified(view, "notifications/message") if all_readable(view) else ():
        if any(x.input.param("_meta", LOG_LEVEL_KEY) is not ABSENT for x in view.running(heard)):
            yield KEPT
        else:
            summary = "A log message is sent that no running request asked for"
            yield Breach(heard.method, summary, "no log message", show(heard.message))


@rule(
    "no-early-requests",
    SHOULD,
    "basic/lifecycle#initialization",
    until=V2025_11_25,
    needs="a handshake within a case",
)
def no_early_requests(view: ServerView) -> Checks:
    """Until `notifications/initialized`, a server sends no request but ping."""
    # A client that asks for work too early has only itself to blame for the questions.
    if view.trace.setup.handshake or not all(x.is_defined for x in view.exchanges):
        return
    yield KEPT
    for heard in view.initiated:
        early = view.ready_at is None or heard.at < view.ready_at
        if early and "id" in heard.message and heard.method != "ping":
            summary = "A request is sent before the handshake has ended"
            yield Breach(heard.method, summary, "nothing but ping and log messages", show(heard.message))


@rule(
    "request-ids-unique",
    MUST,
    {V2024_11_05: "basic/messages#requests", V2025_03_26: "basic/index#requests"},
    until=V2025_11_25,
    needs="a request from the server",
)
def request_ids_unique(view: ServerView) -> Checks:
    """A server does not use an id of its own twice in a session."""
    if any(exchange.method == "initialize" for exchange in view.exchanges[1:]):
        return
    # A resumed HTTP stream may replay a request.
    seen = set()
    for heard in view.initiated if not view.has_header_override else ():
        if "id" in heard.message:
            again = (id := encode(heard.message["id"])) in seen
            seen.add(id)
            yield (
                Breach(heard.method, "A request id is used twice", "a new id", show(heard.message))
                if again
                else KEPT
            )


@rule(
    "meta-key-format",
    MUST,
    "basic/index#meta",
    since=V2025_06_18,
    needs="a _meta member in a result or message",
)
def meta_key_format(view: ServerView) -> Checks:
    """Keys in `_meta` are an optional dotted prefix and a slash, then a name."""
    found = [(x.method, get(x.result, "_meta")) for x in view.exchanges if x.replies]
    found += [(heard.method, heard.param("_meta")) for heard in view.initiated]
    for method, meta in found:
        for key in meta if isinstance(meta, dict) else ():
            # An echo of the client's own key is not the server's invention.
            if _META_KEY.fullmatch(key[:256]) or any(encode(key) in x.data for x in view.exchanges):
                yield KEPT
            else:
                yield Breach(method, "A _meta key is malformed", "a key such as com.example/name", show(key))


@rule("server-identified", SHOULD, "basic/index#meta", since=V2026_07_28, needs="a result on 2026-07-28")
def server_identified(view: ServerView) -> Checks:
    """Every result names the server in its `_meta`, unless the server is set up not to."""
    for exchange in view.results() if view.revision_known else ():
        if get(exchange.result, "_meta", SERVER_INFO_KEY) is ABSENT:
            expected = f"{SERVER_INFO_KEY} in _meta"
            yield Breach(
                exchange.method, "A result does not name the server", expected, show(exchange.result)
            )
        else:
            yield KEPT


@rule(
    "initialize-refusal-names-versions",
    SHOULD,
    "basic/versioning#backward-compatibility-with-initialization-based-versions",
    since=V2026_07_28,
    needs="a server that speaks only the modern era",
)
def initialize_refusal_names_versions(view: ServerView) -> Checks:
    """A server with no legacy revision names its own versions when it refuses `initialize`."""
    for exchange in view.exchanges if not view.profile.legacy else ():
        # Only a real legacy client's request shows what a real legacy client is told.
        if (
            exchange.method == "initialize"
            and exchange.input.param("_meta") is ABSENT
            and exchange.code is not ABSENT
        ):
            if (
                not isinstance(exchange.input.param("protocolVersion"), str)
                or exchange.input.kind != "request"
            ):
                continue
            error = exchange.reply["error"]
            named = view.revision.encode() in encode(error) or items(error, "data", "supported")
            summary = "initialize is refused without naming a supported version"
            yield (
                KEPT if named else Breach("initialize", summary, f"{view.revision} in the error", show(error))
            )


@rule(
    "exits-on-eof",
    SHOULD,
    "basic/transports/stdio#shutdown",
    since=V2026_07_28,
    needs="closing its input",
    transport="stdio",
)
def exits_on_eof(view: ServerView) -> Checks:
    """A server exits promptly once its standard input is closed."""
    if view.left:
        busy = any(x.cancelled_at for x in view.exchanges)
        traits = frozenset(["a request still open"] if busy else [])
        summary = "The server stays up after its input is closed" + (
            ", with a request still open" if busy else ""
        )
        yield (
            KEPT if view.left.exited else Breach(None, summary, "it exits", "it kept running", traits=traits)
        )
