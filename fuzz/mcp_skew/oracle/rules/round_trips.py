"""Asking the client for sampling, elicitation or roots: by request, and from 2026-07-28 by `input_required`."""

import json
from itertools import pairwise

from hypothesis_mcp.case.messages import plain_answer
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.methods import METHODS, SUBJECTS, declares
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.identity import Token
from mcp_skew.model.trace import Message
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.questions import answer_to, asking, input_requests, is_retry_of, questions
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import META, MODERN, on_page_of, since
from mcp_skew.oracle.rules.common import REVISION_KNOWN
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import MUST, SHOULD
from mcp_skew.oracle.traits import Topic

_PAGE = "basic/patterns/mrtr#"
_ASKS = "a tool that asks the client for input"
# What a server can ask, each with the member that holds the answer.
_METHODS = {"roots/list": "roots", "sampling/createMessage": "content", "elicitation/create": "action"}
_ANSWERS = [plain_answer(method)["result"] for method in _METHODS]


class Retry(Token):
    INCOMPLETE = "lacks input", "A retry with missing input"
    EXTRA = "has extra input", "A retry with extra input"


@rule("no-server-requests", MUST, _PAGE + "multi-round-trip-requests", MODERN, needs="a call on 2026-07-28")
@about(*SUBJECTS, Topic.SERVER_REQUEST, requires=(REVISION_KNOWN,))
def no_server_requests(view: ServerView) -> Checks:
    """A server sends no requests; it asks through an `input_required` result."""
    if view.answered(*SUBJECTS):
        yield PASS
    for one in view.initiated:
        if "id" in one.message:
            yield Breach.of(one, "The server sends a request", "an input_required result")


@rule("input-required-valid", MUST, _PAGE + "server-requirements-basic-workflow", MODERN, needs=_ASKS)
@about(Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def input_required_valid(view: ServerView) -> Checks:
    """`input_required` answers only a call, get or read, asks for something, and only what this request declared.

    No two of its requests have one key.
    """
    for exchange in asking(view):
        method, observed = exchange.method, show(exchange.result)
        yield PASS
        if method not in SUBJECTS:
            summary = "input_required answers a method that cannot have it"
            yield Breach(method, summary, "a complete result", observed, "method")
        elif not exchange.result.keys() & {"inputRequests", "requestState"}:
            summary = "input_required asks for nothing"
            yield Breach(method, summary, "inputRequests or requestState", observed, "empty")
        elif _repeats_a_key(view, exchange):
            yield Breach(
                method, "input_required has two requests with one key", "unique keys", observed, "key"
            )
        for asked in input_requests(exchange).values() if exchange.is_valid else ():
            known = METHODS.get(str(get(asked, "method")))
            if known and not declares(exchange.declared, known.capability):
                summary = "input_required needs a capability that the request did not declare"
                yield Breach(method, summary, "error -32021, or a result without it", observed, "undeclared")


def _repeats_a_key(view: ServerView, exchange: Exchange) -> bool:
    """Parsing keeps one of two members with the same name, so this reads the bytes again."""
    line = view.trace.events[exchange.answered_at or 0]
    if not (input_requests(exchange) and isinstance(line, Message) and isinstance(line.message, dict)):
        return False
    members = json.loads(line.data, object_pairs_hook=tuple)
    return len(dict(dict(members)["result"])["inputRequests"]) > len(input_requests(exchange))


@rule("input-responses-validated", SHOULD, _PAGE + "error-handling", MODERN, needs=_ASKS)
@about(Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def input_responses_validated(view: ServerView) -> Checks:
    """A retry does not succeed if an answer in it is no object, or lacks its `roots`, `content` or `action`."""
    for method in _METHODS:
        for answer in filter(None, (answer_to(view, question) for question in questions(view, method))):
            flaws = view.schema.flaws(view.schema.result(method), answer.result)
            # A server may overlook a flaw in a member that it has no use for.
            if any(
                flaw.path in ((), (_METHODS[method],)) and flaw.keyword in ("required", "type")
                for flaw in flaws
            ):
                summary = "A retry succeeds with an answer that is malformed"
                yield Breach.of(answer.call, summary, "an error") if answer.call.succeeded else PASS


@rule("missing-capability-named", MUST, META, MODERN, needs=_ASKS)
@about(Topic.ERROR)
def missing_capability_named(view: ServerView) -> Checks:
    """Error -32021 lists the capabilities that are missing, as an object in `data.requiredCapabilities`."""
    for exchange in view.answered():
        if exchange.code == -32021:
            named = isinstance(get(exchange.reply, "error", "data", "requiredCapabilities"), dict)
            summary = "Error -32021 does not name the capabilities"
            yield PASS if named else Breach.of(exchange, summary, "data.requiredCapabilities")


@rule("input-asked-again", SHOULD, _PAGE + "error-handling", MODERN, needs=_ASKS)
@about(Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def input_asked_again(view: ServerView) -> Checks:
    """A retry that lacks some input is asked again, not rejected, and input that was not asked for is ignored."""
    rejected: dict[Retry, tuple[Exchange, list[Json]]] = {}
    exact_retry_works, accepted = False, list(_ANSWERS)
    for first, retry in pairwise(x for x in view.answered(*SUBJECTS) if x.is_valid) if asking(view) else ():
        given, asked = retry.param("inputResponses"), input_requests(first)
        if not (asked and isinstance(given, dict) and is_retry_of(first, retry)):
            continue
        extra = given.keys() - asked.keys()
        kind = Retry.INCOMPLETE if asked.keys() - given.keys() else Retry.EXTRA if extra else None
        if kind is None:
            exact_retry_works |= retry.code is ABSENT
            accepted += given.values() if retry.code is ABSENT else ()
        elif retry.code is ABSENT:
            yield PASS
        elif kind is Retry.INCOMPLETE and same(first.param("inputResponses"), given):
            yield Skipped("the server has asked again already, and may limit the rounds")
        elif all(given[key] in _ANSWERS for key in extra):
            rejected[kind] = retry, list(given.values())
        else:
            yield Skipped("the extra input may be malformed in a way that no schema states")
    for kind, (retry, answers) in rejected.items():
        if exact_retry_works and not all(one in accepted for one in answers):
            yield Skipped("the retry may be refused for an answer that no other retry had")
        elif exact_retry_works or not answers:
            expected = "input_required again" if kind is Retry.INCOMPLETE else "the extra input ignored"
            yield Breach.of(retry, f"{kind.label} is rejected", expected, kind)
        else:
            yield Skipped("no retry with exactly the input asked for succeeded")


@rule("declared-modes-only", MUST, "client/elicitation#capabilities", since(V2025_11_25), needs=_ASKS)
@about(Topic.SERVER_REQUEST, Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def declared_modes_only(view: ServerView) -> Checks:
    """Elicitation uses only a mode that the client declared, and sampling offers tools only if it declared those."""
    for asked, source, declared, _ in questions(view, "elicitation/create") + questions(
        view, "sampling/createMessage"
    ):
        method, offered = get(asked, "method"), get(declared, "elicitation")
        if method == "elicitation/create" and isinstance(offered, dict):
            mode = "url" if get(asked, "params", "mode") == "url" else "form"
            # With neither mode named, a client is taken to support forms.
            allowed = mode in offered or (mode == "form" and "url" not in offered)
            needed = f"elicitation.{mode}"
        elif method == "sampling/createMessage" and declares(declared, "sampling"):
            with_tools = any(get(asked, "params", member) is not ABSENT for member in ("tools", "toolChoice"))
            allowed = not with_tools or declares(declared, "sampling.tools")
            needed = "sampling.tools"
        else:
            continue
        summary = f"A request needs {needed}, which the client did not declare"
        clause = (
            on_page_of(method, view.revision, "tools-in-sampling") if needed == "sampling.tools" else None
        )
        yield (
            PASS
            if allowed
            else Breach(method, summary, "no such request", show(asked), needed, clause=clause, source=source)
        )
