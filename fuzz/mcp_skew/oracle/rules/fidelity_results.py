"""What a client sends reaches the reference's handlers unchanged, and what they return reaches the client."""

from collections.abc import Iterable, Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, get, items, parse, same
from mcp_skew.oracle import reference_calls
from mcp_skew.oracle.departures import Departure, departures, is_as_declared
from mcp_skew.oracle.reference_calls import Use
from mcp_skew.oracle.reference_questions import with_answers
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.common import in_words
from mcp_skew.oracle.rules.fidelity import (
    fidelity_rule,
    is_shelved,
    member_breaches,
    on_reference,
    or_pass,
    shown,
)
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.reference.answers import JsonText, Raised, Repeated, Result, Value
from mcp_skew.reference.declaration import Declaration

# The members that hold what a handler computed. A departure elsewhere is in the protocol's own members.
_PAYLOAD = {"text", "blob", "structuredContent", "values", "content", "contents", "messages"}
# These rules say more closely what is wrong with the same reply.
_CLOSER = ("output-schema", "binary-is-base64", "result-shape", "method-served")


def _blamed(use: Use, verb: str, expected: str, observed: str, key: str = "") -> Breach:
    """With an unusual value, that is the cause, in whichever item. Otherwise the item's own feature is."""
    kind, _, name = use.place.partition(":")
    given = f" on {in_words(use.traits)}" if use.traits else ""
    subject = (
        f"Completion for {name}" if use.exchange.method == "completion/complete" else f"The {kind} {name}"
    )
    breach = Breach(
        use.exchange.method,
        f"{subject} {verb}{given}",
        expected,
        observed,
        key or verb,
        frozenset(use.traits),
    )
    return breach._replace(source=use.exchange, item=use.place, is_items_own=not use.traits)


def _judged(view: ServerView, uses: Iterable[Use]) -> Checks:
    for use in uses:
        x, answer = use.exchange, use.answer
        failed = x.result is ABSENT or get(x.result, "isError") is True
        if "transient" in use.item and not (exists := is_shelved(view, x)):
            if exists is False:
                yield (
                    PASS if failed else _blamed(use, "is served after its removal", "an error", show(x.reply))
                )
        elif answer is None:
            yield from [Skipped(use.excuse)] * bool(use.excuse)
        elif failed and use.may_be_refused:
            yield Skipped("an SDK may refuse an undeclared argument, or a value that looks like a path")
        elif isinstance(answer, Raised):
            yield _raised(use, answer, failed)
        elif isinstance(answer, Result) and _is_too_new(view, str(x.method), answer.members):
            yield Skipped("the revision lacks a type of content that the handler returns")
        elif failed and not (
            x.result is not ABSENT and isinstance(answer, Result) and "isError" in answer.members
        ):
            yield _blamed(use, "fails", _described(answer), show(x.reply))
        elif isinstance(x.result, dict) and not x.is_final:
            yield _blamed(use, "asks again for what it was given", "a complete result", show(x.reply))
        elif isinstance(x.result, dict):
            yield from or_pass(_breaches(view, use, answer))


def _described(answer: Result | Value | Repeated) -> str:
    if isinstance(answer, Repeated):
        return "a result, as the client's answer is valid"
    return shown(answer.members if isinstance(answer, Result) else answer.value)


def _is_too_new(view: ServerView, method: str, members: Json) -> bool:
    blocks = [one for one in items(members, "content") if one["type"] != "text"]
    return bool(blocks) and any(
        flaw.path[:1] == ("content",)
        for flaw in view.schema.flaws(view.schema.result(method), {"content": blocks})
    )


def _raised(use: Use, raised: Raised, failed: bool) -> Breach | None:
    x = use.exchange
    if not failed:
        return _blamed(use, "succeeds though its handler raises", "an error", show(x.reply))
    # A client can act on -32042 only as a protocol error. Any other may be turned into a tool's.
    must_stay = get(raised.error, "code") == -32042
    if raised.error and (x.result is ABSENT or must_stay):
        error = get(x.reply, "error")
        has_message = raised.error["message"] in str(get(error, "message"))
        if not (has_message and all(same(get(error, name), raised.error[name]) for name in ("code", "data"))):
            return _blamed(use, "alters the error that its handler raises", show(raised.error), show(x.reply))
    return (
        PASS
        if raised.error or raised.message is None or raised.message in str(x.reply)
        else _blamed(use, "loses the message that its handler raises", show(raised.message), show(x.reply))
    )


def _breaches(view: ServerView, use: Use, answer: Result | Value | Repeated) -> Iterator[Breach]:
    x = use.exchange
    if isinstance(answer, Repeated):
        told = parse(str(get(x.result, "content", 0, "text")).encode(errors="surrogatepass"))
        for key, (method, given) in answer.by_key.items():
            lost = departures(view.schema.shapes, view.schema.result(method), given, get(told, key))
            yield from member_breaches(lost, f"the client's answer to {method}", x, use.place)
        return
    if isinstance(answer, Value):
        found = [*_value_departures(answer.value, x.result)]
    else:
        found = [*departures(view.schema.shapes, view.schema.result(str(x.method)), answer.members, x.result)]
    own = [one for one in found if _PAYLOAD.intersection(one.path[-1:]) and "_meta" not in one.path]
    for one in own[:1]:
        verb, key = "alters the data that its handler takes or gives", "gives other data than it was meant to"
        yield _blamed(use, verb, shown(one.declared), show(one.got), key)
    # A block of another type lacks every member.
    retyped = {one.path[:-1] for one in found if one.path[-1:] == ("type",)}
    others = (
        one for one in found if one not in own and (one.path[:-1] not in retyped or one.path[-1] == "type")
    )
    yield from member_breaches(others, f"the result of {x.method}", x, use.place)


def _value_departures(value: Json, result: Json) -> Iterator[Departure]:
    """An SDK may wrap a value that is no object, and chooses how to put a list into text."""
    structured = result.get("structuredContent", ABSENT)
    if structured not in (ABSENT, None) and not any(
        same(structured, one) for one in (value, {"result": value})
    ):
        yield Departure(("structuredContent",), value, structured)
    texts = [get(block, "text") for block in items(result, "content")]
    expected = value if isinstance(value, str) else JsonText((value,))
    if not isinstance(value, list) and not (len(texts) == 1 and is_as_declared(expected, texts[0])):
        yield Departure(("text",), expected, texts[0] if len(texts) == 1 else texts)


@fidelity_rule("tool-as-declared", cites="server/tools#calling-tools", defers_to=_CLOSER)
@about("tools/call")
@on_reference
def tool_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A tool gets its arguments, `_meta` and answers unchanged, and the client gets what it returns or raises."""
    uses = reference_calls.tool_uses(view, declared)
    return _judged(view, (with_answers(view, use) for use in uses))


@fidelity_rule("prompt-as-declared", cites="server/prompts#getting-a-prompt", defers_to=_CLOSER)
@about("prompts/get")
@on_reference
def prompt_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A prompt gets its arguments unchanged, and the client gets its description and messages."""
    return _judged(view, reference_calls.prompt_uses(view, declared))


@fidelity_rule("resource-as-declared", cites="server/resources#reading-resources", defers_to=_CLOSER)
@about("resources/read")
@on_reference
def resource_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A resource is read under its URI, with its contents and type, and a template's handler gets each value."""
    return _judged(view, reference_calls.resource_uses(view, declared))


@fidelity_rule(
    "completion-as-declared", cites="server/utilities/completion#requesting-completions", defers_to=_CLOSER
)
@about("completion/complete")
@on_reference
def completion_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A completer gets the typed text and its context unchanged, and the client gets its values and their count."""
    return _judged(view, reference_calls.completion_uses(view, declared))
