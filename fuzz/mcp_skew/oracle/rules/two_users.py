"""What one user of a protected server has begun is out of another's reach."""

from hypothesis_mcp.case.tokens import OTHER_USER
from hypothesis_mcp.jsontext import ABSENT, get, items, same
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28
from mcp_skew.model.trace import Message
from mcp_skew.model.variant import Role
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.handler_calls import has_failed
from mcp_skew.oracle.registry import PASS, Breach, Checks, about, show
from mcp_skew.oracle.rules.clauses import TASKS_EXTENSION, since
from mcp_skew.oracle.rules.oauth_common import auth_rule
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import MUST
from mcp_skew.oracle.task_history import created_by

_ISOLATION = {
    V2025_11_25: "basic/utilities/tasks#task-isolation-and-access-control",
    V2026_07_28: TASKS_EXTENSION + "security-considerations",
}
_ELICIT = "elicitation/create"


def _other_users(view: ServerView) -> list[ServerView]:
    return [one for one in view.sessions if any(own.request.session == OTHER_USER for own in one.all_http)]


def _reaches(view: ServerView, request: Exchange, task: str) -> bool:
    if request.method == "tasks/list":
        return any(get(one, "taskId") == task for one in items(request.result, "tasks"))
    if request.method == tasks_extension.CANCEL and view.revision >= V2026_07_28:
        # The extension acknowledges a cancellation that has no effect too.
        cancelled_itself = any(view.sent(tasks_extension.CANCEL))
        states = (get(one.result, "status") for one in view.results(tasks_extension.GET))
        return not cancelled_itself and "cancelled" in states
    return request.result is not ABSENT


@auth_rule("auth-task-bound", MUST, _ISOLATION, since(V2025_11_25), needs="a reference server with tasks")
@about("tools/call")
def task_bound(view: ServerView) -> Checks:
    """A task is not shown, listed or cancelled under another user's token."""
    for other in _other_users(view):
        made = (one for call in view.results("tools/call") for one in _ids_in(call))
        for task, request in ((task, one) for task in made for one in other.exchanges):
            is_about_it = request.method == "tasks/list" or request.param("taskId") == task
            if is_about_it and request.method != tasks_extension.UPDATE:
                how = "listed for" if request.method == "tasks/list" else "within the reach of"
                summary, expected = (
                    f"A task is {how} another user",
                    "the answer for a task that does not exist",
                )
                breach = Breach(request.method, summary, expected, show(request.reply), how.split()[0])
                yield breach if _reaches(view, request, task) else PASS


def _ids_in(call: Exchange) -> list[str]:
    return [id for id in (created_by(call), tasks_extension.created_in(call.result)) if isinstance(id, str)]


@auth_rule(
    "auth-elicitation-bound",
    MUST,
    "client/elicitation#security-considerations",
    [V2025_11_25],
    needs="a reference server that elicits",
)
@about(_ELICIT, "tools/call")
def elicitation_bound(view: ServerView) -> Checks:
    """An elicitation is not settled by another user's answer."""
    asked = [one.message["id"] for one in view.initiated if one.method == _ELICIT and "id" in one.message]
    for other in _other_users(view) if not _answers_in(view) and len(view.sent("tools/call")) == 1 else ():
        if any(same(id, one.message.get("id")) for id in asked for one in _answers_in(other)):
            call, summary = view.sent("tools/call")[0], "Another user's answer settles an elicitation"
            is_settled = call.result is not ABSENT and not has_failed(call)
            yield Breach.of(call, summary, "the call goes on waiting") if is_settled else PASS


def _answers_in(view: ServerView) -> list[Message]:
    return [one for one in view.trace.sent_by(Role.CLIENT) if get(one.message, "result") is not ABSENT]
