"""What a server with the tasks extension says of a task: its members, its requests for input and its outcome."""

from itertools import pairwise

from hypothesis_mcp.jsontext import ABSENT, Json, get, json_type, same
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.methods import METHODS, declares
from hypothesis_mcp.spec.tasks_extension import GET, NOTIFICATION, PAYLOADS, RESULT_TYPE, TERMINAL, UPDATE
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.extension_tasks import State, Task, has_tasks, states_in, tasks_in
from mcp_skew.oracle.handler_calls import has_failed
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import TASKS_EXTENSION
from mcp_skew.oracle.rules.common import ALL_DEFINED, REVISION_KNOWN
from mcp_skew.oracle.rules.extension_tasks import MAY_HAVE_EXPIRED, extension_rule, plain_twins
from mcp_skew.oracle.rules.shapes import check_shape
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.syntax import TIMESTAMP

_ERRORS = TASKS_EXTENSION + "task-execution-errors"
_FAILS = "the tasks extension, and a task that fails"
_ASKS = "the tasks extension, and a task that asks for input"


@extension_rule("ext-task-shape", IMPLIED_VIOLATION, TASKS_EXTENSION + "tasks-1")
@about("tools/call", GET, NOTIFICATION, requires=(REVISION_KNOWN,))
def shape(view: ServerView) -> Checks:
    """A task has the members that the extension gives it, with times in ISO 8601.

    Its result fits that of a tool call, and its requests for input those of the core.
    """
    calls = view.results("tools/call") if has_tasks(view) else ()
    new = [State(x.result, x, 0) for x in calls if x.result.get("resultType") == RESULT_TYPE]
    for state in (*new, *states_in(view)):
        # A payload that is missing, or is no object, is for `ext-task-payload`.
        inner = {
            "result": view.schema.result("tools/call"),
            "inputRequests": view.schema.defs["InputRequests"],
        }
        name = PAYLOADS.get(str(state.status), "")
        yield from check_shape(view.schema, tasks_extension.TASK, state.task, state.source, "task")
        if name in inner and isinstance(payload := get(state.task, name), dict):
            # The extension's own examples give an inner result no type.
            value = {"resultType": "complete"} | payload if name == "result" else payload
            yield from check_shape(view.schema, inner[name], value, state.source, f"task's {name}")
        for member in ("createdAt", "lastUpdatedAt"):
            if isinstance(text := get(state.task, member), str) and not TIMESTAMP.fullmatch(text):
                expected = f"{member} such as 2026-07-28T10:30:00Z"
                yield Breach.of(state.source, "A task's time is not in ISO 8601", expected, "time")


def _is_error(value: Json) -> bool:
    return json_type(get(value, "code")) == "integer" and isinstance(get(value, "message"), str)


@extension_rule("ext-task-payload", MUST, TASKS_EXTENSION + "response")
@about(GET, NOTIFICATION, requires=(REVISION_KNOWN,))
def payload(view: ServerView) -> Checks:
    """A task that needs input has `inputRequests`, a completed one `result`, and a failed one a JSON-RPC `error`."""
    for state in states_in(view):
        name = PAYLOADS.get(str(state.status))
        value = get(state.task, name) if name else {}
        if isinstance(value, dict) and (name != "error" or _is_error(value)):
            yield PASS
        else:
            what = "JSON-RPC error" if name == "error" else name
            yield Breach.of(
                state.source, f"A task that is {state.status} has no {what}", f"{name}: an object", str(name)
            )


@extension_rule("ext-task-final", IMPLIED_WARNING, TASKS_EXTENSION + "task-status")
@about(GET, requires=(REVISION_KNOWN, ALL_DEFINED))
def final(view: ServerView) -> Checks:
    """A task that has ended keeps its status and its outcome, even if it is then cancelled."""
    for task in tasks_in(view):
        for one, then in pairwise(task.polled):
            if one.status not in TERMINAL or then.source.at < one.at:
                continue
            if then.status == "failed" != one.status and task.may_expire:
                yield MAY_HAVE_EXPIRED
            elif then.status != one.status:
                summary = f"A task that is {one.status} becomes {show(then.status)}"
                yield Breach.of(then.source, summary, show(one.status), "status")
            elif not same(_outcome(one), _outcome(then)):
                summary = "A task's outcome changes between two readings"
                yield Breach.of(then.source, summary, show(one.task), "outcome")
            else:
                yield PASS


def _outcome(state: State) -> Json:
    """Without what may differ between two readings."""
    result = get(state.task, "result")
    return result | {"_meta": None} if isinstance(result, dict) else get(state.task, "error", "code")


def _failure_of(reply: Json) -> str | None:
    """How a response, or a task that has ended, says that a call failed."""
    if get(reply, "result", "isError") is True:
        return "a tool's error"
    return f"error {show(reply['error']['code'])}" if _is_error(get(reply, "error")) else None


@extension_rule("ext-task-outcome", MUST, _ERRORS, needs=_FAILS, repeats=2)
@about(GET, requires=(REVISION_KNOWN, ALL_DEFINED))
def outcome(view: ServerView) -> Checks:
    """A call fails in the same way as a task: `isError` is `completed`, and a JSON-RPC error `failed` with its code."""
    for task in tasks_in(view):
        if not (end := task.end) or not (got := _failure_of(end.task)):
            continue
        if end.status == "failed" and get(end.task, "result", "isError") is True:
            summary = "A task whose tool reported an error counts as failed"
            yield Breach.of(end.source, summary, '"completed"', "tool error")
            continue
        plain = [x for x in plain_twins(view, task) if has_failed(x) and x.code != -32021]
        failures = {_failure_of(x.reply) for x in plain}
        if len(failures) != 1 or task.is_cancelled_before(end.at) or task.may_expire:
            yield Skipped(
                "the call was not seen to fail in one way without a task, or the task was cut short"
            )
        elif failures == {got}:
            yield PASS
        else:
            due, key = failures.pop(), "tool error" if plain[0].code is ABSENT else "error"
            yield Breach.of(
                end.source, f"A call that gives {due} gives {got} as a task", show(plain[0].reply), key
            )


@extension_rule("ext-task-failure-explained", SHOULD, _ERRORS, needs=_FAILS)
@about(GET, requires=(REVISION_KNOWN,))
def failure_explained(view: ServerView) -> Checks:
    """`tasks/get` gives a failed task a `statusMessage`."""
    for state in (
        one for one in states_in(view) if one.status == "failed" and isinstance(one.source, Exchange)
    ):
        breach = Breach.of(state.source, "A failed task does not say why", "a statusMessage")
        yield PASS if state.task.get("statusMessage") else breach


def _returns_after_its_answer(task: Task, key: str) -> State | None:
    """An answer may take time to show, so a key is new only once a poll after the answer has lacked it."""
    answers = (x for x in task.valid(UPDATE) if key in x.param("inputResponses") and x.code is ABSENT)
    later = task.polled_after(first) if (first := next(answers, None)) else []
    return next(
        (then for one, then in pairwise(later) if key not in one.requests and key in then.requests), None
    )


@extension_rule("ext-task-input-keys", MUST, TASKS_EXTENSION + "task-update-requests", needs=_ASKS)
@about(GET, requires=(REVISION_KNOWN, ALL_DEFINED))
def input_keys(view: ServerView) -> Checks:
    """Within a task a key stands for one request, and does not come back once that has been answered."""
    for task in tasks_in(view):
        first: dict[str, Json] = {}
        for state in task.states:
            for key, request in state.requests.items():
                # Tracing data in `_meta` may be new each time.
                bare = [get(request, "method"), _without_meta(get(request, "params"))]
                summary = "A task uses one key for two requests"
                is_same = same(first.setdefault(key, bare), bare)
                yield PASS if is_same else Breach.of(state.source, summary, "a new key", "two requests")
        for again in filter(None, (_returns_after_its_answer(task, key) for key in first)):
            yield Breach.of(
                again.source, "A task asks again under a key that was answered", "a new key", "again"
            )


def _without_meta(params: Json) -> Json:
    return params | {"_meta": None} if isinstance(params, dict) else {"_meta": None}


@extension_rule("ext-task-input-declared", IMPLIED_WARNING, TASKS_EXTENSION + "response", needs=_ASKS)
@about(GET, requires=(REVISION_KNOWN,))
def input_declared(view: ServerView) -> Checks:
    """A task asks only for what the client declared, in the call or in the poll, as `input_required` has to."""
    for task in tasks_in(view):
        for state in task.polled:
            assert isinstance(state.source, Exchange)
            for known in filter(
                None, (METHODS.get(str(get(one, "method"))) for one in state.requests.values())
            ):
                is_declared = any(declares(x.declared, known.capability) for x in (task.call, state.source))
                summary = "A task asks for input that needs a capability which the client did not declare"
                yield PASS if is_declared else Breach.of(state.source, summary, f"no {known.name}")
