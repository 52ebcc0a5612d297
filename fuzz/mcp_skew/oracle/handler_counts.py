"""Count the calls in a trace by the tool, prompt or resource that each names."""

from hypothesis_mcp.handlers import KINDS
from mcp_skew.model.finding import SERVER
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.oracle.extension_tasks import finished_calls
from mcp_skew.oracle.handler_calls import has_failed, is_plain_call
from mcp_skew.oracle.places import named_by
from mcp_skew.oracle.runtime_errors import error_text
from mcp_skew.oracle.server_view import ServerView

_SHOWN = 160


def count_calls(view: ServerView, counts: HandlerCounts) -> None:
    as_tasks = [call.at for call in finished_calls(view) if call.succeeded]
    for call in (x for x in view.exchanges if x.kind == "request" and x.method in KINDS):
        if (where := named_by(call, view.revision_profile.catalog)) == SERVER:
            continue
        counts.calls[where] += 1
        counts.succeeded[where] += call.succeeded or call.at in as_tasks
        if view.trace.call_timeout is not None and has_failed(call) and is_plain_call(call):
            counts.note_refusal(where, " ".join(error_text(call.reply).split())[:_SHOWN])
