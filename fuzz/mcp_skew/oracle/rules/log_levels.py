"""The log level that a client chooses."""

from hypothesis_mcp.case.headers import SESSION
from hypothesis_mcp.jsontext import ABSENT, Json
from hypothesis_mcp.spec.revisions import LOG_LEVEL_KEY, LOG_LEVELS, V2024_11_05, V2026_07_28, is_modern
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule
from mcp_skew.oracle.rules.common import ALL_DEFINED, ALL_READABLE, REVISION_KNOWN
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING

_PAGE = "server/utilities/logging#"
_CLAUSE = {V2024_11_05: _PAGE + "setting-log-level", V2026_07_28: _PAGE + "per-request-log-level"}


@rule("log-level-respected", IMPLIED_WARNING, _CLAUSE, needs="a tool that logs", per_item=False)
@about("notifications/message", requires=(REVISION_KNOWN, ALL_READABLE, ALL_DEFINED))
def log_level_respected(view: ServerView) -> Checks:
    """No log message is below the level that the client set, or from 2026-07-28 that its request carries."""
    for log in view.notified("notifications/message"):
        running = [x for x in view.exchanges if x.is_open(log.at) and log.stream in (None, x.stream)]
        if is_modern(view.revision):
            chosen = [level for x in running if (level := x.param("_meta", LOG_LEVEL_KEY)) is not ABSENT]
        elif view.sent("logging/setLevel") and _has_no_session(view):
            yield Skipped("with no session, a server cannot tell which requests come from one client")
            continue
        elif view.sent("logging/setLevel"):
            chosen = [level for x in running for level in _levels_during(view, x, log)] or [None]
        else:
            continue
        if not chosen or log.param("level") not in LOG_LEVELS:
            continue  # Each of these has a rule of its own.
        if not all(level in LOG_LEVELS for level in chosen):
            yield Skipped("it is uncertain which level was in force")
        elif LOG_LEVELS.index(log.param("level")) < LOG_LEVELS.index(
            lowest := min(chosen, key=LOG_LEVELS.index)
        ):
            yield Breach.of(
                log, "A log message is below the level that the client chose", f"{lowest} or above"
            )
        else:
            yield PASS


def _has_no_session(view: ServerView) -> bool:
    return bool(view.http) and not any(http.sent(SESSION) for http in view.http)


def _levels_during(view: ServerView, request: Exchange, log: Incoming) -> list[Json]:
    """The levels that a session may have had between a request and a log message. None stands for any."""
    changes = [x for x in view.sent("logging/setLevel") if x.at < log.at]
    done = [x for x in changes if x.result is not ABSENT and (x.answered_at or 0) < request.at]
    if not done:
        return [None]
    # A change that overlapped the last one may have taken effect after it.
    return [x.param("level") for x in changes if x.code is ABSENT and (x.answered_at or log.at) > done[-1].at]
