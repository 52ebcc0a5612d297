"""What repeats a case without mcp-skew: a script, a server for it to talk to, and the commands."""

import re
import shlex
from dataclasses import dataclass

from hypothesis_mcp.case import Case
from mcp_skew.model.report import Origin
from mcp_skew.model.variant import DEFAULT_MODE, Transport
from mcp_skew.report.minimal import minimal_server
from mcp_skew.report.script import header_variable, script
from mcp_skew.report.text import shell_word
from mcp_skew.targets.ecosystems.base import Release
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import package_named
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


@dataclass(frozen=True)
class Reproduction:
    files: dict[str, str]
    command: str
    note: str = ""


def reproduction(case: Case, target: str, origin: Origin | None) -> Reproduction | None:
    """None for an SDK whose reference server cannot be cut down to one file, or a checkout that is gone."""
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
        if (sources := _server_files(case)) is None:
            return None
        files = sources | files
    install = _install(sdk, origin.requirements if origin else None)
    run = ["python", "repro.py", "python", origin.text if origin else "server.py"]
    notes.append("An old release may need the dependencies of its day: uv pip install --exclude-newer DATE.")
    return Reproduction(files, f"{shlex.join(install)}\n{shlex.join(run)}", " ".join(notes))


def _server_files(case: Case) -> dict[str, str] | None:
    """None for a mode that is a server of its own, and not a set of options."""
    source, adapters = minimal_server(case), package_named(_MINIMAL).adapters
    if case.mode == DEFAULT_MODE:
        return {"server.py": source}
    if {one.transport for one in adapters if one.mode == case.mode} != {Transport.HTTP}:
        return None
    app = f"http_modes.app(server, {case.mode!a})"
    return {
        "server.py": "import http_modes\n" + source.replace("server.streamable_http_app()", app),
        "http_modes.py": adapters[0].script.with_name("http_modes.py").read_text(encoding="utf-8"),
    }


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
    if origin and origin.kind != "script":
        return flags(f"--{origin.kind}", origin.text)
    script = flags("--server", origin.text) + flags("--requirements", origin.requirements) if origin else []
    return flags("--target", as_typed(name)) + script
