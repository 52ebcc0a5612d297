"""Errors carry the codes that JSON-RPC and the specification give them."""

from collections.abc import Iterable

from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import ABSENT, get, json_type, same
from hypothesis_mcp.spec.methods import LISTS, METHODS, SUBJECTS
from hypothesis_mcp.spec.revisions import (
    CAPABILITIES_KEY,
    LOG_LEVEL_KEY,
    V2024_11_05,
    V2025_03_26,
    V2026_07_28,
    is_modern,
)
from hypothesis_mcp.spec.shapes import required
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import ServerView

JSON_RPC = {
    V2024_11_05: "basic/messages#responses",
    V2025_03_26: "basic/index#messages",
    V2026_07_28: "basic/index#error-codes",
}
# HTTP statuses that speak of credentials, limits or load, and not of the message.
_BESIDE_THE_POINT = (401, 403, 413, 414, 429, 431, 502, 503, 504)


def coded(exchanges: Iterable[Exchange], what: str, *codes: int, refuse: bool = False) -> Checks:
    """Each error has one of the codes, the first of which is named. With `refuse`, success is wrong too."""
    for exchange in exchanges:
        code, expected = exchange.code, f"error {codes[0]}"
        if code in codes:
            yield KEPT
        elif json_type(code) == "integer":
            hidden_by = "method-served" if code == -32601 else None
            summary = f"{what} gets error {show(code)}"
            yield Breach(
                exchange.method, summary, expected, show(exchange.reply), show(code), hidden_by=hidden_by
            )
        elif refuse and exchange.result is not ABSENT:
            yield Breach(exchange.method, f"{what} is accepted", expected, show(exchange.reply), "accepted")


def having(view: ServerView, defect: InputDefect, *methods: str) -> list[Exchange]:
    """The answered inputs whose one fault this is."""
    return [
        exchange
        for exchange in view.exchanges
        if exchange.replies
        and exchange.input.defects == (defect,)
        and view.revision_known
        and exchange.input.kind != "notification"
        and not exchange.batched
        and not exchange.cancelled_at
        and exchange.status not in _BESIDE_THE_POINT
        and not (exchange.refused and view.has_header_override)
        and (not methods or exchange.method in methods)
    ]


@rule("invalid-input-code", SHOULD, JSON_RPC, needs="an error in answer to input that is not a valid message")
def invalid_input_code(view: ServerView) -> Checks:
    """Bytes that are not JSON get -32700, and JSON that is not a request gets -32600."""
    # A lenient parser may read on, and then refuse the request for a reason of its own.
    unread = [
        x
        for x in having(view, InputDefect.NOT_JSON)
        if b'"method"' not in x.data or x.reply.get("id") is None
    ]
    yield from coded(unread, "Input that is not JSON", -32700, -32600)
    for exchange in having(view, InputDefect.BAD_ENVELOPE) + having(view, InputDefect.BAD_ID):
        if exchange.method is None or exchange.reply.get("id") is None:
            yield from coded([exchange], "JSON that is not a valid request", -32600, -32602, -32601)


@rule("unknown-method-code", SHOULD, JSON_RPC, needs="an unknown method")
def unknown_method_code(view: ServerView) -> Checks:
    """A method that the server does not have gets -32601. Any code may refuse an era probe."""
    for exchange in having(view, InputDefect.UNKNOWN_METHOD):
        # A request without its capabilities has a second fault, and either may be named.
        if is_modern(view.revision) and exchange.input.param("_meta", CAPABILITIES_KEY) is ABSENT:
            continue
        if exchange.refused and exchange.code == -32020 and str(exchange.method).startswith("tasks/"):
            continue  # The tasks extension asks for a header that a client of the core protocol does not send.
        # An empty name is as much an invalid request, and a server may serve another revision's method.
        codes = (-32601,) if exchange.method else (-32601, -32600)
        yield from coded([exchange], "An unknown method", *codes, refuse=exchange.method not in METHODS)


@rule("invalid-params-code", SHOULD, JSON_RPC, needs="an error in answer to invalid params")
def invalid_params_code(view: ServerView) -> Checks:
    """Params that break the schema get -32602, if the server refuses them."""
    schema = view.schema
    for exchange in having(view, InputDefect.INVALID_PARAMS):
        if exchange.refused and not same(get(exchange.reply, "id"), exchange.input.id):
            continue  # HTTP turned it away unread, for a reason of its own.
        method = str(exchange.method)
        if exchange.refused and exchange.code == -32020 and method in SUBJECTS:
            continue  # A name that is no string has no header to match it.
        essential = {name for arm in schema.shapes.arms(schema.params(method)) for name in required(arm)}
        # A server may overlook a bad optional member, and its handler then fail on other grounds.
        handled = method in (*SUBJECTS, "completion/complete")
        if handled and not any(
            len(flaw.path) == 1 and flaw.path[0] in essential for flaw in exchange.input.flaws
        ):
            continue
        if not (
            exchange.code == -32601 and method in METHODS and METHODS[method].is_optional(schema.revision)
        ):
            yield from coded([exchange], "A request with invalid params", -32602, -32600)


@rule(
    "required-meta",
    MUST,
    "basic/index#meta",
    since=V2026_07_28,
    needs="a 2026-07-28 request without a required _meta field",
)
def required_meta(view: ServerView) -> Checks:
    """A request that lacks its protocol version or client capabilities is rejected with -32602."""
    yield from coded(
        having(view, InputDefect.MISSING_META), "A request without required _meta", -32602, refuse=True
    )


@rule(
    "resource-not-found",
    {V2024_11_05: SHOULD, V2026_07_28: MUST},
    "server/resources#error-handling",
    needs="a declared resources capability",
)
def resource_not_found(view: ServerView) -> Checks:
    """A resource that does not exist gets -32002, and from 2026-07-28 -32602 and never empty contents."""
    modern = is_modern(view.revision)
    for exchange in having(view, InputDefect.UNKNOWN_RESOURCE, "resources/read"):
        # Contents show that it does exist: a server need not list all that it has.
        empty = get(exchange.result, "contents") == []
        codes = (-32602,) if modern else (-32002, -32602)
        if "resources/list" in view.revision_profile.listed:
            yield from coded([exchange], "A resource that does not exist", *codes, refuse=empty)


@rule("prompt-error-code", SHOULD, "server/prompts#error-handling", needs="a declared prompts capability")
def prompt_error_code(view: ServerView) -> Checks:
    """An unknown prompt, or one without a required argument, gets -32602."""
    if "prompts/list" in view.revision_profile.listed:
        for defect in (InputDefect.UNKNOWN_PROMPT, InputDefect.MISSING_ARGUMENT):
            what = "An unknown prompt or a missing argument"
            yield from coded(having(view, defect, "prompts/get"), what, -32602, refuse=True)


@rule(
    "completion-error-code",
    SHOULD,
    "server/utilities/completion#error-handling",
    since=V2025_03_26,
    needs="completion/complete",
)
def completion_error_code(view: ServerView) -> Checks:
    """Completion gets -32601 where it is not declared. An error for an unknown prompt is -32602."""
    if view.revision_profile.capabilities is not None:
        undeclared = having(view, InputDefect.UNDECLARED, "completion/complete")
        yield from coded(undeclared, "Completion that is not declared", -32601, -32602)
    if "prompts/list" in view.revision_profile.listed:
        # An empty list of suggestions is no failure, so only an error's code is judged.
        yield from coded(
            having(view, InputDefect.UNKNOWN_PROMPT, "completion/complete"),
            "Completion of an unknown prompt",
            -32602,
        )


@rule("invalid-cursor", SHOULD, "server/utilities/pagination#error-handling", needs="a declared list method")
def invalid_cursor(view: ServerView) -> Checks:
    """A cursor that the server never issued gets -32602."""
    revision_profile = view.revision_profile
    for exchange in having(view, InputDefect.UNKNOWN_CURSOR, *LISTS):
        if exchange.method in revision_profile.listed:
            # Cursors are opaque, so a short one may happen to be valid, and an empty one to mean none.
            cursor = exchange.input.param("cursor")
            yield from coded([exchange], "An invalid cursor", -32602, refuse=is_never_issued(cursor))


@rule(
    "invalid-log-level",
    SHOULD,
    "server/utilities/logging#error-handling",
    needs="a declared logging capability, or 2026-07-28",
)
def invalid_log_level(view: ServerView) -> Checks:
    """A log level that is not one of the eight is refused. `invalid-params-code` judges the code."""
    for exchange in having(view, InputDefect.INVALID_PARAMS, "logging/setLevel") + having(
        view, InputDefect.BAD_META
    ):
        if any(
            flaw.path in (("level",), ("_meta", LOG_LEVEL_KEY))
            and flaw.keyword == "enum"
            and isinstance(exchange.input.param(*flaw.path), str)
            for flaw in exchange.input.flaws
        ):
            accepted = exchange.result is not ABSENT
            yield (
                Breach(
                    exchange.method, "An invalid log level is accepted", "error -32602", show(exchange.reply)
                )
                if accepted
                else KEPT
            )


@rule("reserved-codes", MUST, "basic/index#error-codes", since=V2026_07_28, needs="an error on 2026-07-28")
def reserved_codes(view: ServerView) -> Checks:
    """No error has a retired code, or one from the specification's range that it does not define."""
    for exchange in view.answered() if view.revision_known else ():
        if json_type(code := exchange.code) != "integer":
            continue
        if code == -32002 or -32099 <= code <= -32023:
            summary = f"Error {show(code)} is sent, which is reserved"
            yield Breach(
                exchange.method,
                summary,
                "another code",
                show(exchange.reply),
                show(code),
                hidden_by="resource-not-found",
            )
        else:
            yield KEPT
