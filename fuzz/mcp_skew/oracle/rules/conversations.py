"""Cancellation, progress, logging, and how a connection begins and ends."""

from itertools import combinations

from hypothesis_mcp.case.headers import VERSION
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, json_type, same
from hypothesis_mcp.spec.revisions import (
    LEGACY,
    LOG_LEVEL_KEY,
    SERVER_INFO_KEY,
    V2024_11_05,
    V2026_07_28,
    is_modern,
)
from mcp_skew.model.identity import Verdict
from mcp_skew.oracle.exchange import Exchange, same_call
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import CANCELLATION, LIFECYCLE, META, MODERN, REQUESTS, STDIO
from mcp_skew.oracle.rules.common import (
    ALL_DEFINED,
    ALL_READABLE,
    INTERRUPTED,
    REVISION_KNOWN,
    UNUSUAL,
    not_silent,
    stdio_rule,
)
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.task_history import created_by, ended_before
from mcp_skew.oracle.traits import Circumstance, InputDefect, Topic

_SLOW_TOOL = "a tool that takes long enough to be cancelled"
_PING = "basic/utilities/ping#behavior-requirements"
_TOKEN = ("_meta", "progressToken")
_PROGRESS = "basic/utilities/progress#behavior-requirements"
_LOG_LEVEL = "server/utilities/logging#per-request-log-level"
_OLD_CLIENTS = "basic/versioning#backward-compatibility-with-initialization-based-versions"


@stdio_rule(
    "cancelled-unanswered",
    {V2024_11_05: SHOULD, V2026_07_28: MUST},
    {V2024_11_05: CANCELLATION, V2026_07_28: STDIO + "cancellation"},
    needs=_SLOW_TOOL,
    former_verdict=Verdict.WARNING,
)
@about(Topic.CANCELLED)
def cancelled_unanswered(view: ServerView) -> Checks:
    """A server that stops a cancelled request sends no response. One that lets it finish may.

    Over HTTP another clause asks for a response on every request's stream, so either will do there.
    """
    for exchange in (x for x in view.exchanges if x.cancelled_at not in (None, x.at) and not view.after_eof):
        if not _would_succeed(view, exchange):
            yield Skipped("the request might have failed without the cancellation")
        # A result may have raced the cancellation, but an error can only be the server's answer to it.
        elif exchange.code is not ABSENT and not exchange.refused:
            yield Breach.of(exchange, "A cancelled request is answered with an error", "no response")
        else:
            yield PASS


def _would_succeed(view: ServerView, exchange: Exchange) -> bool:
    """True for a call that succeeded, slowly, when the server was probed."""
    slow = view.revision_profile.catalog.slow if exchange.is_valid and exchange.method == "tools/call" else ()
    return any(same_call(exchange.param(), call) for call in slow)


@rule("stray-cancel-ignored", SHOULD, "basic/utilities/cancellation#error-handling", needs=_SLOW_TOOL)
@about(Circumstance.STRAY_CANCEL)
def stray_cancel_ignored(view: ServerView) -> Checks:
    """A cancellation that names no running request is ignored: "7" does not name request 7."""
    for exchange in (x for x in view.exchanges if Circumstance.STRAY_CANCEL in x.circumstances):
        stopped = exchange.code is not ABSENT and _would_succeed(view, exchange)
        if exchange.cancelled_at or exchange.method == "subscriptions/listen" or len(exchange.traits) > 1:
            yield UNUSUAL
        elif view.is_silent(exchange) or (stopped and not view.after_eof and not exchange.refused):
            summary = "A cancellation of another id stops a request"
            observed = show(exchange.reply) if stopped else Absence.NO_REPLY
            yield Breach(exchange.method, summary, f"the result of request {show(exchange.id)}", observed)
        else:
            yield not_silent(view, exchange)


@rule("cancels-only-own", MUST, CANCELLATION, needs="a cancellation from the server")
@about("notifications/cancelled", requires=(REVISION_KNOWN,))
def cancels_only_own(view: ServerView) -> Checks:
    """A server cancels only requests of its own, and from 2026-07-28 only `subscriptions/listen`."""
    for cancel in view.notified("notifications/cancelled"):
        if is_modern(view.revision):
            own = [listen.id for listen in view.sent("subscriptions/listen")]
        else:
            own = [one.message["id"] for one in view.initiated if "id" in one.message]
        yield PASS
        if (named := cancel.param("requestId")) is not ABSENT and not any(same(id, named) for id in own):
            yield Breach.of(cancel, "The server cancels a request that is not its own", "no cancellation")


@rule("progress-valid", MUST, _PROGRESS, needs="a tool that reports progress")
@about("notifications/progress", requires=(REVISION_KNOWN, ALL_READABLE))
def progress_valid(view: ServerView) -> Checks:
    """Progress names the token of a running request, rises each time, and stops when the request or its task ends."""
    latest: dict[Exchange, Json] = {}
    expected = "progress only for the token of a running request"
    for one in view.notified("notifications/progress"):
        token, value = one.param("progressToken"), one.param("progress")
        earlier = (x for x in view.exchanges if x.at < one.at)
        owners = [x for x in earlier if same(x.param("_meta", "progressToken"), token)]
        # A task's token outlives the response that created it.
        live = [x for x in owners if x.is_open(one.at) or get(x.result, "task") is not ABSENT]
        if not owners:
            yield Breach.of(one, "Progress names a token that was not given", expected, "token")
        elif not live and any(
            x.is_open(one.at) and same(x.id, own.id) for x in view.exchanges for own in owners
        ):
            yield Skipped("the response may have been for another request with the same id")
        elif not live and one.stream in (None, *(x.stream for x in owners)):
            yield Breach.of(one, "Progress comes after the response", expected, "late")
        elif not live:
            yield Skipped("two HTTP streams are read in no fixed order")
        elif len(live) > 1:
            yield Skipped("two running requests have the same progress token")
        elif created_by(live[0]) is not ABSENT and ended_before(view, created_by(live[0]), one.at):
            breach = Breach.of(one, "Progress comes after its task has ended", expected, "task ended")
            yield breach if one.stream is None else Skipped("two HTTP streams are read in no fixed order")
        elif json_type(value) in ("integer", "number"):
            if live[0] in latest and value <= latest[live[0]]:
                yield Breach.of(one, "Progress does not increase", f"over {show(latest[live[0]])}", "rise")
            latest[live[0]] = value
            yield PASS


@rule(
    "progress-tokens-unique",
    MUST,
    "basic/utilities/progress#progress-flow",
    LEGACY,
    needs="two requests of the server's that ask for progress, and are open together",
    per_item=False,
)
@about(Topic.SERVER_REQUEST, requires=(REVISION_KNOWN,))
def progress_tokens_unique(view: ServerView) -> Checks:
    """Two requests of a server that are open together have different progress tokens."""
    asking = [one for one in view.initiated if "id" in one.message and one.param(*_TOKEN) is not ABSENT]
    for one, later in combinations(asking, 2):
        answers = (x for x in view.exchanges if x.kind == "response" and same(x.id, one.message["id"]))
        if any(x.at < later.at for x in answers):
            continue
        if not same(one.param(*_TOKEN), later.param(*_TOKEN)):
            yield PASS
        elif _may_have_given_up(view, one.at, later.at):
            yield Skipped("the server may have given its first request up")
        else:
            yield Breach.of(later, "Two open requests of the server have one progress token", "a new token")


def _may_have_given_up(view: ServerView, asked_at: int, until: int) -> bool:
    """True if the server has cancelled something since it asked, or a call that was running then is over."""
    running = (x for x in view.exchanges if x.is_open(asked_at))
    has_cancelled = any(asked_at < one.at < until for one in view.notified("notifications/cancelled"))
    return has_cancelled or any(not x.is_open(until) or (x.cancelled_at or until) < until for x in running)


@rule("logs-on-request", MUST, _LOG_LEVEL, MODERN, needs="a tool that logs")
@about("notifications/message", requires=(REVISION_KNOWN, ALL_READABLE))
def logs_on_request(view: ServerView) -> Checks:
    """Log messages go only with a running request that carries a log level."""
    for log in view.notified("notifications/message"):
        running = [x for x in view.exchanges if x.is_open(log.at) and log.stream in (None, x.stream)]
        if any(x.param("_meta", LOG_LEVEL_KEY) is not ABSENT for x in running):
            yield PASS
        elif any(
            x in running
            for http in view.all_http
            if VERSION.lower() in http.bad_headers
            for x in http.exchanges
        ):
            yield Skipped("a header may have named another revision, which has a rule of its own")
        else:
            yield Breach.of(log, "The server sends a log that no request asked for", "no log")


@rule("no-early-requests", SHOULD, LIFECYCLE + "initialization", LEGACY, needs="a handshake within a case")
@about(Topic.NO_HANDSHAKE, requires=(ALL_DEFINED,))
def no_early_requests(view: ServerView) -> Checks:
    """Until `notifications/initialized`, a server sends no request but ping."""
    yield PASS
    for one in view.initiated:
        if (view.ready_at is None or one.at < view.ready_at) and "id" in one.message and one.method != "ping":
            summary = "The server sends a request before the handshake is complete"
            yield Breach.of(one, summary, "nothing but ping and log messages")


@rule(
    "early-ping-answered",
    MUST,
    _PING,
    LEGACY,
    needs="a ping before the handshake is complete",
    per_item=False,
)
@about(InputDefect.EARLY, requires=(REVISION_KNOWN,))
def early_ping_answered(view: ServerView) -> Checks:
    """A ping gets its result during the handshake too.

    Before `initialize` it is a warning: a client may ping then, but the handshake is also said to come first.
    """
    for ping in (x for x in view.sent("ping") if x.kind == "request" and x.input.only(InputDefect.EARLY)):
        earlier = [x for x in view.exchanges if x.at < ping.at and x.method != "ping"]
        opened = [x for x in earlier if x.method == "initialize" and x.is_valid and x.result is not ABSENT]
        is_odd = ping.traits - {InputDefect.EARLY, Circumstance.CONCURRENT} or view.defects_in_params(ping)
        if is_odd or earlier != opened:
            yield UNUSUAL
        elif ping.stream is not None and not any((x.answered_at or 0) < ping.at for x in opened):
            yield Skipped("over HTTP a server may demand a session, which only the handshake gives")
        elif ping.refused or ping.cancelled_at:
            yield INTERRUPTED
        elif not ping.replies and view.revision_profile.barrier is not None:
            yield Skipped("the server answers no ping after the handshake either")
        elif ping.code is not ABSENT or view.is_silent(ping):
            when, strength = (
                ("during the handshake", None) if opened else ("before initialize", IMPLIED_WARNING)
            )
            observed = show(ping.reply) if ping.replies else Absence.NO_REPLY
            summary = f"A ping {when} is {'refused' if ping.replies else 'not answered'}"
            key = "refused" if ping.replies else "silent"
            yield Breach("ping", summary, '"result":{}', observed, key, strength=strength, source=ping)
        else:
            yield not_silent(view, ping)


@rule("request-ids-unique", MUST, REQUESTS, LEGACY, needs="a request from the server", per_item=False)
@about(Topic.SERVER_REQUEST)
def request_ids_unique(view: ServerView) -> Checks:
    """A server does not use an id of its own twice in a session."""
    if view.has_header_override or any(x.method == "initialize" for x in view.exchanges[1:]):
        yield Skipped("a new session or a resumed stream may repeat an id")
        return
    seen = set()
    for request in (one for one in view.initiated if "id" in one.message):
        id = encode(request.message["id"])
        yield Breach.of(request, "The server reuses a request id", "a new id") if id in seen else PASS
        seen.add(id)


@rule("server-identified", SHOULD, META, MODERN, needs="a result on 2026-07-28", per_item=False)
@about(Topic.RESULT, requires=(REVISION_KNOWN,))
def server_identified(view: ServerView) -> Checks:
    """Every result names the server in its `_meta`, unless the server is set up not to."""
    for exchange in view.results():
        named = get(exchange.result, "_meta", SERVER_INFO_KEY) is not ABSENT
        summary, expected = "A result does not name the server", f"{SERVER_INFO_KEY} in _meta"
        yield PASS if named else Breach(exchange.method, summary, expected, show(exchange.result))


@rule("initialize-refusal-names-versions", SHOULD, _OLD_CLIENTS, MODERN, needs="a modern-only server")
@about("initialize")
def initialize_refusal_names_versions(view: ServerView) -> Checks:
    """A server with no legacy revision names its own versions when it rejects `initialize`."""
    for exchange in view.sent("initialize") if not view.profile.legacy else ():
        # Only a request like a real legacy client's shows what such a client is told.
        realistic = exchange.param("_meta") is ABSENT and isinstance(exchange.param("protocolVersion"), str)
        if realistic and exchange.kind == "request" and exchange.code is not ABSENT:
            error = exchange.reply["error"]
            named = view.revision.encode() in encode(error) or items(error, "data", "supported")
            summary = "initialize is rejected without naming a supported version"
            yield PASS if named else Breach("initialize", summary, f"{view.revision} named", show(error))


@rule(
    "exits-on-eof",
    SHOULD,
    STDIO + "shutdown",
    MODERN,
    needs="closing its input",
    transport="stdio",
    per_item=False,
)
@about(Topic.EOF)
def exits_on_eof(view: ServerView) -> Checks:
    """A server exits promptly once its standard input is closed."""
    yield PASS
    if view.after_eof and not view.after_eof.exited:
        busy = [Circumstance.STILL_OPEN] if any(x.cancelled_at for x in view.exchanges) else []
        summary = ", with ".join(["The server keeps running after stdin is closed", *(x.label for x in busy)])
        yield Breach(None, summary, "it exits", Absence.STILL_RUNNING, traits=frozenset(busy))
