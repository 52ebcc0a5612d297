"""The reference is served as its author set it up: its log level, its lifetime and its sessions."""

import re

from hypothesis_mcp.case.headers import SESSION
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.revisions import LEGACY, V2024_11_05, V2026_07_28
from mcp_skew.model.finding import SERVER
from mcp_skew.oracle.http_exchange import HeaderDefect
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import LIFECYCLE, SESSIONS, STDIO
from mcp_skew.oracle.rules.fidelity import fidelity_rule, on_reference
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import Topic
from mcp_skew.reference.declaration import Declaration

_LESSER_RECORD = re.compile(r"^.*\b(DEBUG|INFO|WARNING|ERROR)\b.*$", re.MULTILINE)
_STDERR = {V2024_11_05: "basic/transports#stdio", V2026_07_28: STDIO + "receiving-messages"}


@fidelity_rule("log-level-kept", cites=_STDERR, transport="stdio")
@about(Topic.EOF)
@on_reference
def log_level_kept(view: ServerView, declared: Declaration) -> Checks:
    """An SDK that its author has set to log only what is critical writes no lesser record to standard error."""
    if "logLevel" in declared.server and view.after_eof and view.after_eof.exited:
        record = _LESSER_RECORD.search(view.after_eof.stderr)
        summary = "A record below the author's log level is written to stderr"
        yield Breach(None, summary, "no such record", show(record[0]), item=SERVER) if record else PASS


@fidelity_rule("ends-with-input", cites=LIFECYCLE + "shutdown", on=LEGACY, transport="stdio", per_item=False)
@about(Topic.EOF)
@on_reference
def ends_with_input(view: ServerView, declared: Declaration) -> Checks:
    """The reference exits once its input ends, as it does nothing to stay. From 2026-07-28 every server should."""
    if view.after_eof and not all(x.answered_at for x in view.exchanges):
        yield Skipped("a call may still have been running")
    elif view.after_eof:
        breach = Breach(
            None, "The reference keeps running after stdin is closed", "it exits", Absence.STILL_RUNNING
        )
        yield PASS if view.after_eof.exited else breach


@fidelity_rule("session-enforced", cites=SESSIONS, on=LEGACY[1:], transport="http", per_item=False)
@about(SESSION.lower())
@on_reference
def session_enforced(view: ServerView, declared: Declaration) -> Checks:
    """A reference that is set up with sessions serves no request without one. Any other server may."""
    for http in (one for one in view.http if one.only(SESSION) is HeaderDefect.MISSING):
        if http.is_request and http.method != "initialize" and http.reached_server:
            reply = get(http.replies, 0)
            breach = Breach(http.method, "A request with no session id is served", "HTTP 400", show(reply))
            yield PASS if get(reply, "result") is ABSENT else breach
