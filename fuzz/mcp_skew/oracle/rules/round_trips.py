"""Asking the client for sampling, elicitation or roots: by request, and from 2026-07-28 by `input_required`."""

from collections.abc import Iterator
from itertools import pairwise

from hypothesis_mcp.case.messages import plain_answer
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.methods import METHODS, SUBJECTS, declares
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import ServerView

_REQUIREMENTS = "basic/patterns/mrtr#server-requirements-basic-workflow"
_ASKS = "a tool that asks the client for input"


def _asking(view: ServerView) -> list[Exchange]:
    found = [x for x in view.results() if x.result.get("resultType") == "input_required"]
    return found if found and view.revision_known else []


def _input_requests(exchange: Exchange) -> dict[str, Json]:
    found = get(exchange.result, "inputRequests")
    return found if isinstance(found, dict) else {}


@rule(
    "no-server-requests",
    MUST,
    "basic/patterns/mrtr#multi-round-trip-requests",
    since=V2026_07_28,
    needs="a call on 2026-07-28",
)
def no_server_requests(view: ServerView) -> Checks:
    """A server sends no requests; it asks through an `input_required` result."""
    if view.revision_known:
        yield from (KEPT for _ in view.answered(*SUBJECTS))
        for heard in view.initiated:
            if "id" in heard.message:
                yield Breach(
                    heard.method,
                    "The server sends a request",
                    "an input_required result",
                    show(heard.message),
                )


@rule("input-required-valid", MUST, _REQUIREMENTS, since=V2026_07_28, needs=_ASKS)
def input_required_valid(view: ServerView) -> Checks:
    """`input_required` answers only a call, get or read, asks for something, and only what this request declared."""
    for exchange in _asking(view):
        method, observed = exchange.method, show(exchange.result)
        yield KEPT
        if method not in SUBJECTS:
            yield Breach(
                method,
                "input_required answers a method that cannot have it",
                "a complete result",
                observed,
                "method",
            )
        elif not exchange.result.keys() & {"inputRequests", "requestState"}:
            yield Breach(
                method, "input_required asks for nothing", "inputRequests or requestState", observed, "empty"
            )
        for asked in _input_requests(exchange).values() if exchange.is_lawful else ():
            known = METHODS.get(str(get(asked, "method")))
            if known and not declares(exchange.declared, known.capability):
                summary = "Input is asked for that the request's capabilities do not offer"
                yield Breach(method, summary, "error -32021, or a result without it", observed, "undeclared")


@rule("missing-capability-named", MUST, "basic/index#meta", since=V2026_07_28, needs=_ASKS)
def missing_capability_named(view: ServerView) -> Checks:
    """Error -32021 lists the capabilities that are missing, as an object in `data.requiredCapabilities`."""
    for exchange in view.answered():
        if exchange.code == -32021:
            named = isinstance(get(exchange.reply, "error", "data", "requiredCapabilities"), dict)
            summary = "Error -32021 does not name the capabilities"
            yield (
                KEPT
                if named
                else Breach(exchange.method, summary, "data.requiredCapabilities", show(exchange.reply))
            )


# Any other extra answer may be malformed in a way that no schema says, and be refused for that.
_PLAIN_ANSWERS = [
    plain_answer(method)["result"]
    for method in ("roots/list", "sampling/createMessage", "elicitation/create")
]


@rule("input-asked-again", SHOULD, "basic/patterns/mrtr#error-handling", since=V2026_07_28, needs=_ASKS)
def input_asked_again(view: ServerView) -> Checks:
    """A retry that lacks some input is asked again, not refused, and input that was not asked for is ignored."""
    refusals: dict[str, Exchange] = {}
    accepted = False
    for first, retry in pairwise(x for x in view.answered(*SUBJECTS) if x.is_lawful) if _asking(view) else ():
        given, asked = retry.input.param("inputResponses"), _input_requests(first)
        alike = all(
            same(first.input.param(name), retry.input.param(name)) for name in ("name", "uri", "arguments")
        )
        faithful = same(get(first.result, "requestState"), retry.input.param("requestState"))
        if not (
            asked and isinstance(given, dict) and alike and faithful and same(first.declared, retry.declared)
        ):
            continue
        kind = (
            "lacks input"
            if asked.keys() - given.keys()
            else "has extra input"
            if given.keys() - asked.keys()
            else ""
        )
        if retry.code is ABSENT:
            accepted |= not kind
            yield from [KEPT] if kind else []
        elif kind and all(given[key] in _PLAIN_ANSWERS for key in given.keys() - asked.keys()):
            refusals[kind] = retry
    for kind, retry in refusals.items():
        # Extra input is to blame only if the retry does better without it.
        if accepted or not retry.input.param("inputResponses"):
            expected = "input_required again" if kind == "lacks input" else "the extra input ignored"
            yield Breach(retry.method, f"A retry that {kind} is refused", expected, show(retry.reply), kind)


def _questions(view: ServerView) -> Iterator[tuple[Json, Json]]:
    """Each request to the client, sent or embedded, with the capabilities that held for it."""
    yield from ((heard.message, view.declared) for heard in view.initiated if "id" in heard.message)
    for exchange in _asking(view):
        yield from (
            (asked, exchange.declared) for asked in _input_requests(exchange).values() if exchange.is_lawful
        )


@rule("declared-modes-only", MUST, "client/elicitation#capabilities", since=V2025_11_25, needs=_ASKS)
def declared_modes_only(view: ServerView) -> Checks:
    """Elicitation uses only a mode that the client declared, and sampling offers tools only if it declared those."""
    for asked, declared in _questions(view) if view.revision_known else ():
        method, offered = get(asked, "method"), get(declared, "elicitation")
        if method == "elicitation/create" and isinstance(offered, dict):
            mode = "url" if get(asked, "params", "mode") == "url" else "form"
            # With neither mode named, a client is taken to support forms.
            lawful = mode in offered or (mode == "form" and "url" not in offered)
            needed = f"elicitation.{mode}"
        elif method == "sampling/createMessage" and declares(declared, "sampling"):
            lawful = get(asked, "params", "tools") is ABSENT or declares(declared, "sampling.tools")
            needed = "sampling.tools"
        else:
            continue
        summary = f"A request needs {needed}, which the client did not declare"
        yield KEPT if lawful else Breach(method, summary, "no such request", show(asked), needed)
