"""What a server asked of the client and what it was told, in one form for both eras."""

from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.methods import SUBJECTS
from hypothesis_mcp.spec.tasks_extension import GET
from mcp_skew.oracle.exchange import Exchange, Incoming, same_call
from mcp_skew.oracle.extension_tasks import tasks_in
from mcp_skew.oracle.server_view import ServerView


class Question(NamedTuple):
    """A request of the server's, sent as a message, inside an `input_required` result or in the state of a task."""

    request: Json
    source: Exchange | Incoming
    declared: Json
    """The client's capabilities."""
    key: str | None = None
    """Its name in `inputRequests`."""

    def param(self, *path: str | int) -> Json:
        return get(self.request, "params", *path)


class Answer(NamedTuple):
    result: Json
    call: Exchange
    """The request whose reply shows what the server made of the answer."""


def asking(view: ServerView) -> list[Exchange]:
    return [x for x in view.results() if x.result.get("resultType") == "input_required"]


def input_requests(exchange: Exchange) -> dict[str, Json]:
    found = get(exchange.result, "inputRequests")
    return found if isinstance(found, dict) else {}


def questions(view: ServerView, method: str) -> list[Question]:
    sent = [Question(one.message, one, view.declared) for one in view.notified(method) if "id" in one.message]
    # A task may go by what its call declared or by what the poll does, so only polls that agree with it count.
    polls = [x for task in tasks_in(view) for x in task.valid(GET) if same(x.declared, task.call.declared)]
    return sent + [
        Question(one, x, x.declared, key)
        for x in (*asking(view), *polls)
        for key, one in input_requests(x).items()
        if x.is_valid and get(one, "method") == method
    ]


def same_request(one: Exchange, other: Exchange) -> bool:
    """True if two requests differ at most in their `_meta` and in what a retry adds."""
    alike = one.method == other.method and same_call(one.param(), other.param())
    return alike and same(one.param("uri"), other.param("uri"))


def is_retry_of(first: Exchange, retry: Exchange) -> bool:
    echoed = same(get(first.result, "requestState"), retry.param("requestState"))
    return same_request(first, retry) and echoed and same(first.declared, retry.declared)


def answer_to(view: ServerView, question: Question) -> Answer | None:
    """None if the client gave no result, or if it is uncertain which call that was for."""
    asked = question.source
    if isinstance(asked, Exchange):
        retry = next((x for x in view.answered(*SUBJECTS) if x.at > (asked.answered_at or 0)), None)
        calls = [retry] if retry and is_retry_of(asked, retry) else []
        result = retry.param("inputResponses", str(question.key)) if retry else ABSENT
    else:
        calls = [x for x in view.exchanges if x.method in SUBJECTS and x.is_open(asked.at)]
        answers = (x.input.message for x in view.exchanges if x.kind == "response" and x.at > asked.at)
        result = next(
            (get(one, "result") for one in answers if same(get(one, "id"), asked.message["id"])), ABSENT
        )
    return Answer(result, calls[0]) if len(calls) == 1 and result is not ABSENT else None
