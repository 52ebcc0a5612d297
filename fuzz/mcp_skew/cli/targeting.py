"""The flags that say what to test, for every command that starts a server.

No message here repeats a value of --env or --header, as it may be a secret.
"""

import argparse
import os
import re
import shlex
from dataclasses import dataclass, field
from typing import Any

from mcp_skew.cli import options
from mcp_skew.cli.common import UsageError
from mcp_skew.model.report import Plan
from mcp_skew.targets import PreparedTarget, Script, Target, parse_target, read_requirements
from mcp_skew.targets.addresses import from_command, from_url

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# A fixed value would contradict the request that it is sent with.
_FRAMING = ("content-length", "transfer-encoding", "mcp-session-id", "mcp-protocol-version")


@dataclass(frozen=True)
class Targeting:
    targets: tuple[Target | PreparedTarget, ...]
    transports: tuple[str, ...]
    allowed_tools: tuple[str, ...]
    timeout: float | None
    latest_deps: bool
    secrets: tuple[str, ...] = field(repr=False)
    """For `report.redact`."""

    def plan(self, **settings: Any) -> Plan:
        return Plan(
            self.targets,
            timeout=self.timeout,
            transports=self.transports,
            allowed_tools=self.allowed_tools,
            latest_deps=self.latest_deps,
            **settings,
        )


def only_sdks(arguments: argparse.Namespace) -> None:
    """For a command that has none of the flags for a user's own server."""
    vars(arguments).update(options.defaults(options.TARGETING) | vars(arguments))


def interpret(arguments: argparse.Namespace, sdks: list[str]) -> Targeting:
    """`sdks` are the SDK targets, as typed."""
    if not sdks and (arguments.server is not None or not (arguments.cmd or arguments.url)):
        sdks = ["mcp"]
    _check(arguments, sdks)
    env = tuple(map(_variable, arguments.env))
    headers = tuple(map(_header, arguments.header))
    parsed = [parse_target(text) for text in sdks]
    targets: list[Target | PreparedTarget] = list(parsed)
    if arguments.server is not None:
        wanted = None if arguments.requirements is None else read_requirements(arguments.requirements)
        targets = [Script(sdk, arguments.server, wanted, env, arguments.rate) for sdk in parsed]
    secrets = [value for _, value in env + headers]
    for prepared, hidden in (
        *(from_command(text, env, arguments.rate) for text in arguments.cmd),
        *(from_url(text, headers, arguments.rate) for text in arguments.url),
    ):
        targets.append(prepared)
        secrets += hidden
    return Targeting(
        tuple(targets),
        tuple(dict.fromkeys(arguments.transport or ["stdio"])),
        tuple(arguments.allow_tool),
        arguments.timeout,
        arguments.latest_deps,
        tuple(secrets),
    )


def flags_by_name(arguments: argparse.Namespace, names: list[str]) -> dict[str, list[str]]:
    """The flags that name each target again, quoted for a shell. `names` are in the order of `interpret`.

    A secret is never among them: it is left to a variable that the user has to set.
    """

    def flags(flag: str, *values: object) -> list[str]:
        return [f"{flag} {shlex.quote(str(value))}" for value in values if value is not None]

    own = [*flags("--allow-tool", *arguments.allow_tool), *flags("--rate", arguments.rate)]
    started = [*flags("--env", *(text.partition("=")[0] for text in arguments.env)), *own]
    script = [
        *flags("--server", arguments.server),
        *flags("--requirements", arguments.requirements),
        *started,
    ]
    headers = [name for name, _ in map(_header, arguments.header)]
    variables = [
        f'--header {shlex.quote(name + ": ")}"${re.sub(r"[^A-Z0-9]", "_", name.upper())}"' for name in headers
    ]
    sdks = len(names) - len(arguments.cmd) - len(arguments.url)
    found = {}
    for index, name in enumerate(names):
        # The name is the target as typed, less its secrets and the number that tells a repeat apart.
        typed = re.sub(r" \(\d+\)$", "", name)
        if index < sdks:
            found[name] = [
                *flags("--target", typed),
                *(script if arguments.server else []),
                *["--latest-deps"] * arguments.latest_deps,
            ]
        elif index < sdks + len(arguments.cmd):
            found[name] = [*flags("--cmd", typed), *started]
        else:
            found[name] = [*flags("--url", typed), *variables, *own]
        found[name] += flags("--timeout", arguments.timeout)
    return found


def _check(arguments: argparse.Namespace, sdks: list[str]) -> None:
    script = arguments.server is not None
    started, transports = script or bool(arguments.cmd), set(arguments.transport)
    own = started or bool(arguments.url)
    use_url = "start the server yourself and give its address with --url"
    for wrong, message in (
        (arguments.requirements is not None and not script, "--requirements needs --server"),
        (started and transports == {"http"}, f"--cmd and --server speak stdio; for HTTP, {use_url}"),
        (transports == {"stdio"} and not (sdks or started), "--url speaks HTTP; for stdio use --cmd"),
        (arguments.env and not started, "--env needs --cmd or --server"),
        (arguments.header and not arguments.url, "--header needs --url"),
        (arguments.allow_tool and not own, "--allow-tool needs --cmd, --url or --server"),
        (arguments.rate and not own, "--rate needs --cmd, --url or --server"),
        (
            arguments.latest_deps and not sdks,
            "--latest-deps needs an SDK target, as nothing else is installed",
        ),
    ):
        if wrong:
            raise UsageError(message)
    if script and not os.path.isfile(arguments.server):
        problem = "is not a file" if os.path.exists(arguments.server) else "does not exist"
        raise UsageError(f"--server {arguments.server!r} {problem}; for a whole command use --cmd")


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
        raise UsageError("--env takes NAME=VALUE, or the NAME of a variable that is set here")
    if not equals and name not in os.environ:
        raise UsageError(f"--env {name}: no such variable is set here; give it as {name}=VALUE")
    return name, value if equals else os.environ[name]


def _header(text: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not colon or not _HEADER_NAME.fullmatch(name):
        raise UsageError("--header takes 'Name: value', in quotes")
    if not re.fullmatch(r"[\t -~]*", value):
        raise UsageError(f"the value of --header {name} must be printable ASCII, on one line")
    if name.lower() in _FRAMING:
        raise UsageError(f"--header cannot set {name}, which each request sets for itself")
    return name, value
