"""Read what a call of the reference asked the client, and what the client answered, in either era."""

from dataclasses import replace
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.methods import QUESTIONS
from hypothesis_mcp.spec.revisions import V2025_06_18, is_modern
from mcp_skew.oracle.client_view import is_plain
from mcp_skew.oracle.embedded import fit
from mcp_skew.oracle.exchange import Exchange, same_call
from mcp_skew.oracle.reference_calls import Use
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.reference import answers
from mcp_skew.reference.arguments import has_unnamed_members

UNCLEAR = "there is no telling which questions and answers are this call's"


class Question(NamedTuple):
    method: Json
    params: Json
    answer: Json
    """The client's result, or ABSENT."""


def questions_of(view: ServerView, call: Exchange) -> list[Question] | None:
    """Those that this call, or the call that it retries, asked. None if they cannot be told from another's."""
    if is_modern(view.revision):
        return _from_rounds(view, call)
    end = call.answered_at or len(view.trace.events)
    others = (x for x in view.sent("tools/call") if x is not call and x.at < end)
    if any(x.answered_at is None or x.answered_at > call.at for x in others):
        return None
    asked = (
        one
        for one in view.initiated
        if "id" in one.message and call.at < one.at < end and one.method != "ping"
    )
    replies = [x for x in view.exchanges if x.kind == "response" and not x.input.defects]
    found = []
    for one in asked:
        given = [x for x in view.exchanges if x.kind == "response" and same(x.id, one.message["id"])]
        # A server may keep to a first answer that is invalid. On HTTP, the second may overtake the first.
        if len(given) > 1 and (call.stream is not None or given[0].input.defects):
            return None
        own = (x.input.message for x in replies if same(x.id, one.message["id"]) and x.at > one.at)
        found.append(Question(one.method, get(one.message, "params"), get(next(own, ABSENT), "result")))
    return found


def _from_rounds(view: ServerView, call: Exchange) -> list[Question] | None:
    if get(call.result, "resultType") == "input_required" and call.param("inputResponses") is ABSENT:
        return _paired(call.result, {})
    earlier = (x for x in reversed(view.sent("tools/call")) if (x.answered_at or call.at) < call.at)
    before = next((x for x in earlier if same_call(x.param(), call.param())), None)
    if before is None or not same(get(before.result, "requestState"), call.param("requestState")):
        return None
    given, earlier_answers = call.param("inputResponses"), before.param("inputResponses")
    # The state may hold an answer from the round before, and the server may keep to that one.
    if isinstance(earlier_answers, dict) and any(
        not same(one, get(given, key))
        for key, one in earlier_answers.items()
        if get(given, key) is not ABSENT
    ):
        return None
    first = next(x for x in view.sent("tools/call") if same_call(x.param(), call.param()))
    return (
        _paired(first.result, call.param("inputResponses")) if same(before.declared, call.declared) else None
    )


def _paired(asked: Json, given: Json) -> list[Question]:
    requests = found if isinstance(found := get(asked, "inputRequests"), dict) else {}
    return [
        Question(get(one, "method"), get(one, "params"), get(given, key)) for key, one in requests.items()
    ]


def with_answers(view: ServerView, use: Use) -> Use:
    """A call of a tool that asks, with what it must say of the client's answers if it has them all."""
    if "asks" not in use.item or use.excuse:
        return use
    name, asks = use.place.partition(":")[2], use.item["asks"]
    if (questions := questions_of(view, use.exchange)) is None:
        return replace(use, excuse=UNCLEAR)
    by_method = {str(one.method): one.answer for one in questions}
    given = {key: by_method.get(ask["method"], ABSENT) for key, ask in asks.items()}
    if ABSENT in given.values():
        return use
    is_example = any(same(given, example) for example in use.item.get("answers", ()))
    if not (is_example or all(_is_plain_answer(view, ask, given[key]) for key, ask in asks.items())):
        return replace(use, excuse="the client's answer is one that a server may refuse or rewrite")
    is_served = use.exchange.result is not ABSENT and get(use.exchange.result, "isError") is not True
    if not is_served and _has_odd_extra_answer(view, use.exchange, given):
        return replace(use, excuse="an answer that was not asked for is one that a server may refuse")
    if summary := answers.summary_of(name, given.get("answer")):
        return replace(use, answer=answers.said(summary))
    return replace(use, answer=answers.Repeated({key: (asks[key]["method"], given[key]) for key in asks}))


def _has_odd_extra_answer(view: ServerView, call: Exchange, given: dict[str, Json]) -> bool:
    sent = call.param("inputResponses")
    extras = [one for one in sent.values() if one not in given.values()] if isinstance(sent, dict) else []
    return not all(any(_is_plain_answer(view, _asking_for(one, m), one) for m in QUESTIONS) for one in extras)


def _asking_for(answer: Json, method: str) -> Json:
    """A question whose form, if the answer fills one in, takes whatever it holds."""
    if method != "elicitation/create" or not isinstance(content := get(answer, "content"), dict):
        return {"method": method, "params": {}}
    return {"method": method, "params": {"requestedSchema": {"properties": dict.fromkeys(content, True)}}}


def _is_plain_answer(view: ServerView, ask: Json, answer: Json) -> bool:
    # An SDK that elicits on a revision from before elicitation reads the answer as the first to have it does.
    is_early = ask["method"] == "elicitation/create" and view.revision < V2025_06_18
    schema = view.spec[V2025_06_18] if is_early else view.schema
    shape = schema.result(ask["method"])
    if schema.flaws(shape, answer) or not is_plain(schema, shape, answer):
        return False
    if ask["method"] == "roots/list":
        return all(root["uri"].startswith("file://") for root in answer["roots"])
    if ask["method"] == "sampling/createMessage":
        kind = get(answer, "content", "type")
        return "tools" in ask["params"] or kind in ("text", "image", "audio")
    form = get(ask, "params", "requestedSchema")
    if answer["action"] != "accept" or form is ABSENT:
        return "content" not in answer
    return not fit(form, answer.get("content")).flaws and not has_unnamed_members(form, answer["content"])
