"""What a handler of the reference says of its task, and what the task returns, reaches the client."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.oracle.departures import departures
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.fidelity import fidelity_rule, member_breaches, on_reference, or_pass
from mcp_skew.oracle.rules.tasks import PAGE
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.task_history import Report, created_by, creations, reports
from mcp_skew.reference.declaration import Declaration


def _states(view: ServerView, call: Exchange, tool: Json, own: list[Report]) -> Iterator[Breach]:
    """The handler sets `statusMessage` once the task is created, and it holds while the task is working."""
    for report in own:
        has_message = report.source is not call and report.status == "working"
        owed = {name: one for name, one in tool["task"].items() if name != "statusMessage" or has_message}
        found = departures(view.schema.shapes, view.schema.defs["Task"], owed, report.task)
        yield from member_breaches(found, "a task's state", report.source, f"tool:{call.param('name')}")


def _outcome(view: ServerView, call: Exchange, tool: Json, reading: Exchange, own: list[Report]) -> Checks:
    """`reading` is a `tasks/result`."""
    place, result = f"tool:{call.param('name')}", reading.result
    if any(x.param("taskId") == created_by(call) for x in view.sent("tasks/cancel")):
        yield Skipped("the client cancelled the task")
    elif "raises" in tool:
        summary, fails = (
            "A task succeeds though its handler raises",
            result is ABSENT or get(result, "isError") is True,
        )
        breach = Breach(
            reading.method, summary, "an error", show(reading.reply), "succeeds", source=reading, item=place
        )
        yield PASS if fails else breach
    elif "result" in tool and result is not ABSENT:
        found = departures(view.schema.shapes, view.schema.result("tools/call"), tool["result"], result)
        yield from or_pass(member_breaches(found, "a task's result", reading, place))
    elif "result" in tool and any(
        isinstance(one.source, Exchange) and one.source.at > reading.at for one in own
    ):
        summary = "A task fails though its handler returns"
        yield Breach(
            reading.method,
            summary,
            show(tool["result"]),
            show(reading.reply),
            "fails",
            source=reading,
            item=place,
        )
    elif "result" in tool:
        yield Skipped("the task may have been deleted")


@fidelity_rule(
    "task-as-declared",
    cites=PAGE + "result-retrieval",
    on=[V2025_11_25],
    defers_to=("result-shape", "task-result-final"),
)
@about("tools/call", "tasks/get", "tasks/list", "tasks/result")
@on_reference
def task_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A task has the lifetime, interval and message that its handler gave it, and the result that it returned."""
    for call in (x for x in creations(view) if x.is_valid):
        tool, id = declared.tools.get(call.param("name"), {}), created_by(call)
        if "task" not in tool:
            continue
        own = [report for report in reports(view) if report.id == id]
        yield from or_pass(_states(view, call, tool, own))
        for reading in view.answered("tasks/result"):
            if (
                reading.is_valid
                and reading.param("taskId") == id
                and not (reading.cancelled_at or reading.refused)
            ):
                yield from _outcome(view, call, tool, reading, own)
