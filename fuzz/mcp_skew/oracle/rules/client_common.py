"""What several modules of rules for clients share."""

from functools import partial

from hypothesis_mcp.case.messages import stamped
from hypothesis_mcp.jsontext import ABSENT, Json, Path, get
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26
from hypothesis_mcp.spec.schema import RevisionSchema
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView, is_plain
from mcp_skew.oracle.embedded import fit
from mcp_skew.oracle.places import general_pointer
from mcp_skew.oracle.registry import Breach, Precondition, Skipped, show
from mcp_skew.oracle.rules.common import client_rule

http_rule = partial(client_rule, transport="http")

NOTIFICATIONS = {V2024_11_05: "basic/messages#notifications", V2025_03_26: "basic/index#notifications"}
PROGRESS_FLOW = "basic/utilities/progress#progress-flow"
CONSUMED = ("resultType", "ttlMs", "cacheScope")
"""An SDK acts on these members of a result itself, so its caller need not see them."""

NOT_PLAIN = Skipped("the message fits the schema, but a client may have a reason to reject it")
GIVEN_UP = Skipped("the call may have been given up before its reply was read")
TOOL_NOT_KNOWN = Skipped("the tool is listed twice, not yet or no longer, so a client may not know it")
STAYED_OPEN = Precondition(lambda view: view.stayed_open, "the session was not open throughout")


def hangs(view: ClientView, call: Call) -> bool:
    return call.outcome is ABSENT and view.trace.ended is not None and view.trace.ended.how == "unresponsive"


def may_fail_in_any_spelling(view: ClientView, call: Call) -> bool:
    """True if what a call's result holds may make the call fail, however it is delivered."""
    is_final = call.reply["result"].get("resultType", "complete") == "complete"
    if not (is_final and view.has_plain_result(call)) or _may_break_its_schema(view, call):
        return True
    return call.ended_in("error") and bool(view.later_members(call))


def _may_break_its_schema(view: ClientView, call: Call) -> bool:
    if (schema := view.output_schema(call)) is ABSENT:
        return False
    content = get(call.reply, "result", "structuredContent")
    return (
        content is ABSENT
        or not is_plain(view.schema, {}, view.listed(call))
        or bool(fit(schema, content).flaws)
    )


def is_lawful_call(schema: RevisionSchema, method: str, params: Json) -> bool:
    """Whether the params that the caller gave fit the schema, once the SDK has added its part."""
    return not schema.flaws(schema.params(method), stamped(schema.revision, method, params))


def altered(method: str, summary: str, path: Path, sent: Json, got: Json) -> Breach:
    """The braces in the summary get the name of the member, which also tells one cause from another."""
    member = next(key for key in reversed(path) if isinstance(key, str))
    expected = f"{show(get(sent, *path))} at {general_pointer(path)}"
    return Breach(method, summary.format(f"`{member}`"), expected, show(get(got, *path)), member)


def media_types(accept: str) -> set[str]:
    return {kind.partition(";")[0].strip() for kind in accept.lower().split(",")}
