"""What repeats a case without mcp-skew: a script, a server for it to talk to, and the commands."""

import re
import shlex
from dataclasses import dataclass

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.tokens import tests_tokens
from mcp_skew.model.finding import Failure
from mcp_skew.model.report import Origin
from mcp_skew.report.minimal import minimal_server
from mcp_skew.report.script import header_variable, script
from mcp_skew.report.text import shell_word
from mcp_skew.targets.ecosystems.base import Release
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.naming import Checkout, GitRef, Sdk, parse_target

__all__ = [
    "Reproduction",
    "as_typed",
    "flags",
    "header_variable",
    "reproduction",
    "sdk_named",
    "target_flags",
]

# The package whose reference server `minimal_server` cuts down.
_MINIMAL = "mcp"
_USE_REPLAY = (
    "The reference server cannot be cut down to one file for this case. Repeat it with mcp-skew replay."
)


@dataclass(frozen=True)
class Reproduction:
    files: dict[str, str]
    command: str
    """Both are empty if only `replay` can repeat the case."""
    note: str = ""


def reproduction(
    case: Case, target: str, origin: Origin | None, failure: Failure | None = None
) -> Reproduction | None:
    """None for an SDK other than `mcp`, or a checkout that is gone. `failure` is what the case shows."""
    if case.transport == "sse" or tests_tokens(case):
        return Reproduction({}, "", "Repeat it with mcp-skew replay.")
    if origin and (
        origin.kind == "project" or origin.config or (origin.is_on_sdk and case.transport == "http")
    ):
        return Reproduction(
            {}, "", "Repeat it with mcp-skew replay, which starts the server as this run did."
        )
    files = {"repro.py": script(case, origin)}
    remote = origin is not None and origin.kind == "url"
    names = [header_variable(name) if remote else name for name in origin.needs] if origin else []
    notes = [f"Set these variables first: {', '.join(names)}."] if names else []
    if origin and origin.kind != "script":
        server = shlex.quote(origin.text) if remote else origin.text
        return Reproduction(files, f"python repro.py {server}", " ".join(notes))
    if (sdk := sdk_named(target)) is None:
        return None
    if origin is None:
        if isinstance(sdk, GitRef):
            notes.append(f"server.py suits only a repository that holds the Python package {_MINIMAL}.")
        elif sdk.package != _MINIMAL:
            return None
        if (source := minimal_server(case, failure)) is None:
            return Reproduction({}, "", _USE_REPLAY)
        files = {"server.py": source} | files
    install = _install(sdk, origin.requirements if origin else None)
    run = ["python", "repro.py", "python", origin.text if origin else "server.py"]
    notes.append("An old release may need the dependencies of its day: uv pip install --exclude-newer DATE.")
    return Reproduction(files, f"{shlex.join(install)}\n{shlex.join(run)}", " ".join(notes))


def _install(sdk: Sdk, requirements: str | None) -> list[str]:
    more = ["-r", requirements] if requirements else []
    if isinstance(sdk, Release):
        return ["pip", "install", *more, sdk.text]
    # A source tree may be a workspace, whose other members pip would look for on the package index.
    if isinstance(sdk, Checkout):
        # A bare name would be taken for a package, and a quoted tilde is not expanded.
        path = sdk.text if sdk.text.startswith((".", "/")) else str(sdk.path)
        return ["uv", "pip", "install", *more, "-e", path]
    return ["uv", "pip", "install", *more, sdk.text]


def as_typed(name: str) -> str:
    """A target's name, less the number that tells a repeated target apart."""
    return re.sub(r" \(\d+\)$", "", name)


def sdk_named(name: str) -> Sdk | None:
    """None if the name is not, or no longer, that of an SDK."""
    try:
        return parse_target(as_typed(name))
    except TargetError:
        return None


def flags(flag: str, *values: object) -> list[str]:
    return [f"{flag} {shell_word(str(value))}" for value in values if value is not None]


def target_flags(name: str, origin: Origin | None) -> list[str]:
    """The flags that name a target again, quoted for a shell."""
    if origin and origin.config:
        return flags("--mcp-config", origin.config[0]) + flags("--mcp-server", origin.config[1])
    if origin and origin.kind == "project":
        return (
            flags("--target", as_typed(name))
            + flags("--project", origin.text)
            + flags("--entry", origin.entry)
        )
    if origin and origin.kind != "script":
        return flags(f"--{origin.kind}", origin.text)
    script = flags("--server", origin.text) + flags("--requirements", origin.requirements) if origin else []
    return flags("--target", as_typed(name)) + script
