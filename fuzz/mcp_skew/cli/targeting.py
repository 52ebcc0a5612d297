"""The flags that say what to test, for every command that starts a server.

No message here repeats a value of --env or --header, as it may be a secret.
"""

import argparse
import os
import re
import shlex
from dataclasses import dataclass, field, replace

from mcp_skew.cli import examples
from mcp_skew.cli.common import UsageError
from mcp_skew.model.report import Report
from mcp_skew.model.variant import Transport
from mcp_skew.search.plan import Plan
from mcp_skew.targets import Project, Script, Target, host_config, parse_target, projects, read_requirements
from mcp_skew.targets.addresses import from_command, from_url, header
from mcp_skew.targets.host_config import Configured


@dataclass(frozen=True)
class Targeting:
    plan: Plan
    secrets: tuple[str, ...] = field(repr=False)
    """For `report.redact`."""
    configured: Configured = field(default_factory=Configured, repr=False)

    def with_remarks(self, report: Report) -> Report:
        """The report, with what there is to say of the servers in a host's file that were not tested."""
        notes, problems = self.configured.notes, self.configured.problems
        return replace(report, notes=(*report.notes, *notes), problems=(*report.problems, *problems))


def is_on_sdk(arguments: argparse.Namespace) -> bool:
    """True if the user's own server is to run on each SDK target."""
    return arguments.server is not None or arguments.project is not None


def interpret(arguments: argparse.Namespace, sdks: list[str]) -> Targeting:
    """`sdks` are the SDK targets, as typed."""
    needs_sdk = is_on_sdk(arguments) or not (arguments.cmd or arguments.url or arguments.mcp_config)
    _check(arguments, has_sdk=bool(sdks) or needs_sdk)
    if needs_sdk and not sdks:
        sdks = ["mcp" if arguments.project is None else projects.default_sdk(arguments.project)]
    env = tuple(map(_variable, arguments.env))
    headers = tuple(map(header, arguments.header))
    parsed = [parse_target(text) for text in sdks]
    targets: list[Target] = list(parsed)
    if arguments.server is not None:
        wanted = None if arguments.requirements is None else read_requirements(arguments.requirements)
        targets = [Script(sdk, arguments.server, wanted, env, arguments.rate) for sdk in parsed]
    elif arguments.project is not None:
        targets = [
            Project(sdk, arguments.project, _words(arguments.entry), env, arguments.rate) for sdk in parsed
        ]
    own = [from_command(text, env, arguments.rate) for text in arguments.cmd]
    own += [from_url(text, headers, arguments.rate) for text in arguments.url]
    configured = _configured(arguments)
    if arguments.mcp_config and not configured.servers:
        raise UsageError("\n".join([*configured.problems, *configured.notes]))
    plan = Plan(
        (*targets, *(prepared for prepared, _ in own), *configured.servers),
        timeout=arguments.timeout,
        start_timeout=arguments.start_timeout,
        call_timeout=arguments.call_timeout,
        transports=tuple(map(Transport, dict.fromkeys(arguments.transport or ["stdio"]))),
        allowed_tools=tuple(arguments.allow_tool),
        examples=examples.read(arguments.examples),
        are_unrelated=bool(configured.servers),
        latest_deps=arguments.latest_deps,
    )
    return Targeting(plan, secrets(arguments), configured)


def secrets(arguments: argparse.Namespace) -> tuple[str, ...]:
    pairs = [*map(_variable, arguments.env), *map(header, arguments.header)]
    entry = [f"entry {arguments.entry}"] if arguments.entry else []
    own = [*map(from_command, [*arguments.cmd, *entry]), *map(from_url, arguments.url)]
    given = (*(value for _, value in pairs), *(secret for _, hidden in own for secret in hidden))
    return (*given, *_configured(arguments).secrets)


def _configured(arguments: argparse.Namespace) -> Configured:
    if arguments.mcp_config is None:
        return Configured()
    env = tuple(map(_variable, arguments.env))
    return host_config.read(arguments.mcp_config, arguments.mcp_server, env, arguments.rate)


def _words(entry: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(entry or ""))
    except ValueError as error:
        raise UsageError(f"--entry cannot be split into words: {str(error).lower()}") from None


def _check(arguments: argparse.Namespace, *, has_sdk: bool) -> None:
    script, project, config = (
        one is not None for one in (arguments.server, arguments.project, arguments.mcp_config)
    )
    started, transports = script or project or config or bool(arguments.cmd), set(arguments.transport)
    own, needs_own = started or bool(arguments.url), "needs --cmd, --url, --server, --project or --mcp-config"
    use_url = "start the server yourself and give its address with --url"
    an_sdk = "an SDK target, as nothing else is installed"
    for wrong, message in (
        (script and project, "give either --server or --project"),
        (config and (has_sdk or arguments.cmd or arguments.url), "--mcp-config takes no other target"),
        (config and transports, "--mcp-config takes no --transport, as the file gives each server its own"),
        (arguments.mcp_server and not config, "--mcp-server needs --mcp-config"),
        (arguments.entry is not None and not project, "--entry needs --project"),
        (arguments.requirements is not None and not script, "--requirements needs --server"),
        (
            arguments.cmd and transports and "stdio" not in transports,
            f"--cmd speaks stdio; for HTTP, {use_url}",
        ),
        (transports == {"stdio"} and not (has_sdk or started), "--url speaks HTTP; for stdio use --cmd"),
        (arguments.env and not started, "--env needs --cmd, --server, --project or --mcp-config"),
        (arguments.header and not arguments.url, "--header needs --url"),
        (arguments.allow_tool and not own, f"--allow-tool {needs_own}"),
        (arguments.examples is not None and not own, f"--examples {needs_own}"),
        (arguments.rate and not own, f"--rate {needs_own}"),
        (arguments.latest_deps and not has_sdk, f"--latest-deps needs {an_sdk}"),
    ):
        if wrong:
            raise UsageError(message)
    if script and not os.path.isfile(arguments.server):
        problem = "is not a file" if os.path.exists(arguments.server) else "does not exist"
        other = (
            "for a folder use --project"
            if os.path.isdir(arguments.server)
            else "for a whole command use --cmd"
        )
        raise UsageError(f"--server {arguments.server!r} {problem}; {other}")
    if project:
        projects.check_folder(arguments.project)
        _words(arguments.entry)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
        raise UsageError("--env takes NAME=VALUE, or the NAME of a variable that is set here")
    if not equals and name not in os.environ:
        raise UsageError(f"--env {name}: no such variable is set here; give it as {name}=VALUE")
    return name, value if equals else os.environ[name]
