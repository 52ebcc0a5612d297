"""One user of a protected reference server begins something, and another reaches for it."""

from collections.abc import Iterator

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.case.messages import plain_answer
from hypothesis_mcp.case.tokens import OTHER_USER
from hypothesis_mcp.generate.extension_tasks import TaskSteps
from hypothesis_mcp.generate.scenes import UNDER_WAY, Scenes
from hypothesis_mcp.generate.sessions import by
from hypothesis_mcp.generate.streams import over_http
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.tasks_extension import CANCEL, GET

_ELICIT = "elicitation/create"
# The other user has not seen the server's request, but SDKs count from one of these.
_FIRST_IDS = (0, 1)


def sweep_two_users(s: Scenes) -> Iterator[Case]:
    if s.revision == V2025_11_25:
        yield from _tasks(s)
        yield from _elicitations(s)
    for params in s.catalog.tasking[:1]:
        for method in (GET, CANCEL):
            t = TaskSteps(s)
            yield over_http(s, t.call(params), by(OTHER_USER, t.about(method)), t.get())


def _tasks(s: Scenes) -> Iterator[Case]:
    support = {name: get(tool, "execution", "taskSupport") for name, tool in s.catalog.tool_named.items()}
    for name in [name for name, own in support.items() if own in ("optional", "required")][:1]:
        start = s.call(s.catalog.least_params("tools/call", name) | {"task": {"ttl": 60_000}})
        reaches = [s.task(f"tasks/{verb}", 2) for verb in ("get", "result", "cancel")]
        for step in (*reaches, s.send("tasks/list", id=2)):
            yield over_http(s, start, by(OTHER_USER, step))


def _elicitations(s: Scenes) -> Iterator[Case]:
    eliciting = (
        params
        for params, asked in s.catalog.asking
        if [one["method"] for one in asked["inputRequests"].values()] == [_ELICIT]
    )
    for params in [*eliciting][:1]:
        unanswered = s.call(params, answers=(b"null",), wait=False)
        answers = (Send.json({"jsonrpc": "2.0", "id": id} | plain_answer(_ELICIT)) for id in _FIRST_IDS)
        strays = [by(OTHER_USER, one) for one in answers]
        yield over_http(s, unanswered, UNDER_WAY, *strays, UNDER_WAY, s.cancel(1), declaring=s.capable)
