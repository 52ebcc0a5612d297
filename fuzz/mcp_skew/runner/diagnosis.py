"""Say, once, why a target did not start."""

import re
import shlex
from collections.abc import Iterable

from packaging.version import Version

from hypothesis_mcp.jsontext import ABSENT, Json, get
from mcp_skew.model.trace import Truncated
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.protocol.framing import MAX_LINE
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.targets import PreparedTarget
from mcp_skew.targets.families import ADAPTERS, python_packages
from mcp_skew.targets.launch import Command
from mcp_skew.targets.python.sample_releases import can_import, sample_releases
from mcp_skew.targets.tracebacks import last_exception, without_escapes

_STDERR_LINES = 12
_LINE = 300
# A forked script runs under frames that `python FILE` would not show.
_OUR_FRAME = re.compile(rf'^  File "{re.escape(str(ADAPTERS / "runtime"))}.*\n(?:    .*\n)*', re.MULTILINE)
_NO_MODULE = re.compile(r"No module named '([\w.]+)'")
_NO_NAME = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")
_IMPORT = re.compile(r"^[ |]+(?:from ([\w.]+) import |import ([\w.]+))", re.MULTILINE)


def has_replied(played: CaseResult) -> bool:
    return isinstance(played.view, ServerView) and bool(played.view.responses)


def first_reply(played: CaseResult) -> Json:
    exchanges = played.view.exchanges if isinstance(played.view, ServerView) else []
    return exchanges[0].reply if exchanges else ABSENT


def first_result(played: CaseResult) -> Json:
    return get(first_reply(played), "result")


def diagnose(first: CaseResult, proposed: Iterable[str], prepared: PreparedTarget | None) -> str:
    """`first` is the first `initialize`, and `proposed` the revisions that the target answered with."""
    if versions := sorted(proposed):
        return f"it speaks no revision that is known here; it offered {show(versions)}"
    ended = first.trace.ended
    if Truncated() in first.trace.events and not has_replied(first) and ended is None:
        return f"its reply to initialize is over the limit of {MAX_LINE >> 20} MiB"
    requests = first.view.all_http if isinstance(first.view, ServerView) else []
    if requests and requests[0].status >= 400 and first_reply(first) is ABSENT and first.target.is_url:
        return f"it gave HTTP {requests[0].status} for initialize, with no JSON-RPC reply"
    if ended is None:
        got = show(first_reply(first))
        return f"it accepts neither initialize nor server/discover; initialize got {got}"
    obstacle = ended.stderr if ended.how == "unreachable" else ended.obstacle
    if obstacle and first.target.variant.transport is Transport.SSE:
        return obstacle
    cause = f"{ended} before its first reply" if ended.how == "exited" else _never_answered(first)
    if exception := last_exception(ended.stderr):
        cause += f": {exception}"
    lines = [cause]
    if output := first.trace.sent_by(Role.SERVER):
        lines.append(f"Its output began: {show(output[0].data)}")
    if (
        len(tail := _OUR_FRAME.sub("", without_escapes(ended.stderr)).strip().splitlines()[-_STDERR_LINES:])
        > 1
    ):
        lines.append("The end of its stderr:")
        lines += [f"  {line}" if len(line) <= _LINE else f"  {line[:_LINE]}..." for line in tail]
    return "\n".join(lines + (hint(ended.stderr, prepared) if prepared else []))


def _never_answered(first: CaseResult) -> str:
    if not first.target.is_stdio_server:
        return "it started but never answered"
    seconds = max(first.target.start_timeout, first.target.timeout)
    return f"it started but never answered in {seconds:g} s (--start-timeout allows longer)"


def missing_import(stderr: str) -> tuple[str, str] | None:
    """The module, and the name in it if any, that a Python process died for want of."""
    exception = last_exception(stderr)
    if not exception.startswith(("ModuleNotFoundError", "ImportError")):
        return None
    if match := _NO_NAME.search(exception):
        return match[2], match[1]
    if match := _NO_MODULE.search(exception):
        return match[1], ""
    # A stub that is left in a module's place raises in its own words, so read the import that reached it.
    statements = _IMPORT.findall(without_escapes(stderr))
    return ("".join(statements[-1]), "") if statements else None


def hint(stderr: str, prepared: PreparedTarget) -> list[str]:
    """How to find the release that broke an import, if one release has it and another does not."""
    if not prepared.is_user_server or not (missing := missing_import(stderr)):
        return []
    module, name = missing
    package = module.partition(".")[0].replace("_", "-")
    if package not in python_packages() or "__main__" in module:
        return []
    sdk, origin, launch = prepared.sdk, prepared.origin, next(iter(prepared.launches.values()))
    if sdk and can_import(sdk, module, name):
        return []  # The SDK has it, and something of the user's is in the way.
    # A command's own SDK is unknown, so a release that lacks it has to be found too.
    own = sdk.version if sdk else None
    lacks, has = own, None
    for release in sample_releases(package, unlike=lacks):
        if release.version != own and can_import(release, module, name):
            has = has or release.version
        else:
            lacks = lacks or release.version
        if has and lacks:
            break
    else:
        return []
    low, high = sorted([has, lacks], key=Version)
    argv = launch.argv if isinstance(launch, Command) else ()
    script = origin.text if origin and sdk else next((word for word in argv if word.endswith(".py")), "FILE")
    # A checkout's version need not be on the index, so it bounds nothing.
    span = f"{package}>={low},<={high}" if not sdk or sdk.is_release else package
    words = ["mcp-skew", "bisect", span]
    words += _option("--project" if origin and origin.kind == "project" else "--server", script)
    words += _option("--entry", origin.entry) if origin and origin.entry else []
    words += _option("--requirements", origin.requirements) if origin and origin.requirements else []
    what = f"{module}.{name}" if name else module
    return [f"{package} {has} has {what}. To find the release where that changes:", f"  {shlex.join(words)}"]


def _option(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
