"""Nothing that a client sends makes a server fail inside."""

from hypothesis_mcp.case.headers import PARAM
from hypothesis_mcp.jsontext import ABSENT, get, items
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.identity import Token
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.handler_calls import is_plain_call, raised_by
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.reference_calls import is_meant_to_fail
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, rule
from mcp_skew.oracle.rules.clauses import JSON_RPC_ERROR
from mcp_skew.oracle.rules.common import INTERRUPTED, in_words
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import ROBUSTNESS_WARNING
from mcp_skew.oracle.task_history import call_behind
from mcp_skew.oracle.traits import InputDefect
from mcp_skew.reference.declaration import declaration

_INTERNAL = -32603
_VERBS = ("POST", "GET", "DELETE")
# The rule that says which code each of these defects gets.
_CODE_RULES = {
    InputDefect.NOT_JSON: "invalid-input-code",
    InputDefect.BAD_ENVELOPE: "invalid-input-code",
    InputDefect.BAD_ID: "invalid-input-code",
    InputDefect.UNKNOWN_METHOD: "unknown-method-code",
    InputDefect.INVALID_PARAMS: "invalid-params-code",
    InputDefect.MISSING_META: "required-meta",
    InputDefect.UNSUPPORTED_VERSION: "unsupported-version",
    InputDefect.UNKNOWN_PROMPT: "prompt-error-code",
    InputDefect.MISSING_ARGUMENT: "prompt-error-code",
    InputDefect.UNKNOWN_RESOURCE: "resource-not-found",
    InputDefect.UNKNOWN_CURSOR: "invalid-cursor",
    InputDefect.UNKNOWN_TASK: "task-error-code",
    InputDefect.UNDECLARED_EXTENSION: "ext-task-capability-error",
}
# Each rule that may already have blamed a reply for its code, or a response for its status.
_CLOSER_RULES = (
    *_CODE_RULES.values(),
    *("completion-error-code", "version-negotiated", "request-answered", "list-answered", "ping-empty"),
    *("task-cancellation", "task-support", "input-asked-again", "http-origin", "http-get-status"),
    *("http-session-required", "http-session-gone", "http-version-refused", "http-version-assumed"),
    *("http-header-mismatch", "http-no-legacy", "http-unknown-method", "http-error-status"),
    *("handler-exception", "handler-succeeds", "ext-task-unknown-id", "ext-task-required-error"),
)


class HttpOddity(Token):
    """What set an HTTP request apart from a correct client's."""

    HEADER = "an odd {} header", "an odd {} header"
    VERB = "the HTTP method {}", "the HTTP method {}"


@rule(
    "no-internal-error",
    ROBUSTNESS_WARNING,
    JSON_RPC_ERROR,
    REVISIONS,
    needs="a reply",
    defers_to=_CLOSER_RULES,
)
def no_internal_error(view: ServerView) -> Checks:
    """No input gets error -32603 or an HTTP 5xx, which tell a client that the server itself has failed.

    A gateway's 502, 503 or 504 is not judged, nor is 501 for an HTTP method that MCP does not use. Where another
    rule asks for a particular code or status, that rule reports it.
    """
    failed = [http for http in view.http if http.status >= 500]
    for http in failed:
        yield PASS if http.status == 501 and http.verb not in _VERBS else _server_error(http)
    for exchange in (x for x in view.exchanges if x.replies and (x.status or 0) < 500):
        yield _internal_error(view, exchange) if exchange.code == _INTERNAL else PASS


def _server_error(http: HttpExchange) -> Breach:
    names = {f"{PARAM}*".lower() if name.startswith(PARAM.lower()) else name for name in http.bad_headers}
    odd = [(HttpOddity.HEADER, name) for name in names]
    odd += [(HttpOddity.VERB, http.verb)] if http.verb != "POST" else []
    in_body = frozenset().union(*(x.traits_by_layer for x in http.exchanges if x.data)) - {InputDefect.HTTP}
    what = in_words([*in_body, *(kind.label.format(value) for kind, value in odd)])
    traits = in_body | {kind.format(value) for kind, value in odd}
    summary = f"HTTP {http.status} in answer to {what or 'a valid request'}"
    return Breach.of(http, summary, "success, or a 4xx status", f"HTTP {http.status}", traits=traits)


def _internal_error(view: ServerView, exchange: Exchange) -> Breach | Skipped:
    # With the defects that a flawed envelope hides, shrinking can find that the envelope does not matter.
    hidden = view.defects_in_params(exchange) if exchange.input.defects else ()
    defects = tuple(dict.fromkeys((*exchange.input.defects, *hidden)))
    closer = next((_CODE_RULES[defect] for defect in defects if defect in _CODE_RULES), None)
    if exchange.cancelled_at or view.after_eof or any(http.verb == "DELETE" for http in view.all_http):
        return INTERRUPTED
    if view.unanswered or any(x.kind == "response" and _is_refusal(x) for x in view.exchanges):
        return Skipped("the server may be passing on a failure of the client's")
    omitted = view.profile.omitted
    if omitted is not None and is_meant_to_fail(call_behind(view, exchange), declaration(omitted)):
        return Skipped("the reference's handler raises on purpose")
    if is_plain_call(exchange) and (raised := raised_by(view, exchange)) and raised.is_deliberate:
        return Skipped("the handler raises on purpose, and its SDK chooses the code")
    if closer and (len(defects) > 1 or exchange.batched):
        return Skipped("one of the input's defects has a rule of its own, which judges it alone")
    traits = exchange.traits_by_layer.union(defects[len(exchange.input.defects) :])
    summary = f"Internal error {_INTERNAL} in answer to {in_words(traits) or 'a valid request'}"
    expected = "a result, or an error that says what is wrong with the input"
    # A request for a task is turned away before any handler runs.
    asks_for_task = exchange.param("task") is not ABSENT and not declares(view.capabilities, "tasks")
    return Breach.of(
        exchange,
        summary,
        expected,
        str(_INTERNAL),
        traits=traits,
        hidden_by=closer or ("task-support" if asks_for_task else None),
        is_handlers_own=not (traits or asks_for_task or _has_undeclared_argument(view, exchange)),
    )


def _has_undeclared_argument(view: ServerView, exchange: Exchange) -> bool:
    """True if a prompt is given an argument that it does not list, which an SDK may fail to pass to its function."""
    name, given = exchange.param("name"), exchange.param("arguments")
    if exchange.method != "prompts/get" or not isinstance(name, str) or not isinstance(given, dict):
        return False
    listed = [
        get(one, "name") for one in items(view.revision_profile.catalog.prompt_named.get(name), "arguments")
    ]
    return any(one not in listed for one in given)


def _is_refusal(answer: Exchange) -> bool:
    """True for the client's own error in answer to a request of the server's."""
    return not answer.input.defects and "error" in answer.input.message
