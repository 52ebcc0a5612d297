"""Every option of every command. The parsers and the reader of `[tool.mcp-skew]` are both built from it."""

import argparse
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hypothesis_mcp.case import ROLES, TRANSPORTS
from mcp_skew.cli.common import is_writable
from mcp_skew.execution.workers import cores, default_count
from mcp_skew.model.engine import CHOOSABLE
from mcp_skew.model.identity import Grade
from mcp_skew.model.ownership import Owner
from mcp_skew.model.variant import CURRENT_TRANSPORTS
from mcp_skew.protocol.waiting import START_TIMEOUT
from mcp_skew.report.files import RENDERERS
from mcp_skew.search.plan import CALL_TIMEOUT, DEFAULT_CASES, USERS_START_TIMEOUT
from mcp_skew.targets.addresses import REMOTE_RATE


@dataclass(frozen=True)
class Value:
    """What an option takes."""

    metavar: str | None = None
    kind: Literal["switch", "text", "number", "path", "command", "target", "revision", "table"] = "text"
    """Decides which TOML type a setting must have, and whether it is relative to pyproject.toml.

    A "table" is a path, or else the content of that file.
    """
    parse: Callable[[str], Any] = str
    choices: Sequence[str] | None = None


@dataclass(frozen=True)
class Option:
    name: str
    """A long flag, or the name of a positional argument."""
    value: Value
    help: str
    default: Any = None
    many: bool = False
    """True if the values are collected in a list."""
    nargs: Literal["?", "*", "+"] | None = None
    short: str | None = None
    is_setting: bool = True

    @property
    def dest(self) -> str:
        return self.name.lstrip("-").replace("-", "_")


def _number(metavar: str, convert: type[float], is_valid: Callable[[float], bool], expected: str) -> Value:
    def parse(text: str) -> float:
        with suppress(ValueError):
            if is_valid(number := convert(text)):
                return number
        raise argparse.ArgumentTypeError(f"{text!r} is not {expected}")

    return Value(metavar, "number", parse)


def _report_path(text: str) -> Path:
    """Checked before the run, so that its results are not lost after it."""
    if Path(text).suffix.lower() not in RENDERERS:
        raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(RENDERERS)}")
    if not is_writable(Path(text)):
        raise argparse.ArgumentTypeError(f"{text!r} cannot be written as a file")
    return Path(text)


def _repeatable(name: str, value: Value, help: str, **rest: Any) -> Option:
    return Option(name, value, f"{help} (repeatable)", many=True, **rest)


_SWITCH = Value(kind="switch")
_cli_switch = partial(Option, value=_SWITCH, is_setting=False)
_FILE = Value("FILE", "path")
_DIR = Value("DIR", "path", Path)
_SECONDS = _number("SECONDS", float, lambda n: 0 < n <= 1e6, "a number of seconds above 0, up to a million")
_RATE = _number("N", float, lambda n: 0.01 <= n < math.inf, "a number of requests a second, of 0.01 or more")
_INTEGER = _number("N", int, lambda n: True, "a whole number")
_COUNT = _number("N", int, lambda n: n >= 0, "a whole number of 0 or more")
_POSITIVE = _number("N", int, lambda n: n >= 1, "a whole number of 1 or more")
_TARGET = Value("TARGET", "target")

_CMD = _repeatable("--cmd", Value("COMMAND", "command"), "a stdio server, in any language; no shell is used")
_SERVER = Option("--server", _FILE, "a Python script to run on each SDK, in place of the reference server")
_REQUIREMENTS = Option("--requirements", _FILE, "what --server needs; the target decides the SDK's version")
_PROJECT = Option("--project", Value("DIR", "path"), "a Python or Node project, to run on each SDK")
_ENTRY_HELP = "the script, module or file that starts --project, with any arguments (default: its only one)"
_ENTRY = Option("--entry", Value("'NAME [ARG...]'"), _ENTRY_HELP)
_HOST_FILE = (
    Option(
        "--mcp-config",
        _FILE,
        "test the servers in a host's mcp.json, .mcp.json or claude_desktop_config.json",
    ),
    _repeatable("--mcp-server", Value("NAME"), "test only this server of --mcp-config"),
)
_EXAMPLES = Option("--examples", Value("FILE", "table"), "known-good arguments by tool, in TOML")
_ENV = _repeatable(
    "--env", Value("NAME[=VALUE]"), "a variable for a server that is started, hidden in reports"
)
_ALLOW_TOOL_HELP = "call this tool though it is not marked read-only; '*' for all"
_ALLOW_TOOL = _repeatable("--allow-tool", Value("NAME"), _ALLOW_TOOL_HELP)
_TRANSPORT_HELP = "how to reach an SDK, --server or --project; sse is HTTP+SSE (repeatable; default: stdio)"
_TRANSPORT = Option("--transport", Value(choices=TRANSPORTS), _TRANSPORT_HELP, many=True)
_CALL_HELP = f"how long a tool, prompt or resource of your own server may take (default: {CALL_TIMEOUT:g})"
_START_HELP = (
    f"how long a start may take (default: {START_TIMEOUT:g}; {USERS_START_TIMEOUT:g} for your own server)"
)
_TIMEOUTS = (
    Option("--timeout", _SECONDS, "how long a reply may take"),
    Option("--call-timeout", _SECONDS, _CALL_HELP, CALL_TIMEOUT),
    Option("--start-timeout", _SECONDS, _START_HELP),
)
_LATEST_DEPS = Option("--latest-deps", _SWITCH, "install today's dependencies, not those of a release's day")
_RATE_HELP = f"requests a second to your own server (default: {REMOTE_RATE:g} off loopback, else no limit)"
TARGETING = (
    _CMD,
    _repeatable("--url", Value("URL"), "a running server, on Streamable HTTP or HTTP+SSE"),
    _SERVER,
    _REQUIREMENTS,
    _PROJECT,
    _ENTRY,
    *_HOST_FILE,
    _ENV,
    _repeatable("--header", Value("'NAME: VALUE'"), "a header for --url, hidden in reports"),
    _ALLOW_TOOL,
    _EXAMPLES,
    _TRANSPORT,
    *_TIMEOUTS,
    Option("--rate", _RATE, _RATE_HELP),
    _LATEST_DEPS,
)
"""What `targeting.interpret` reads."""

_SDK_HELP = (
    "mcp (the default), mcp==1.9.3, 'mcp<2', fastmcp, npm:PACKAGE@VERSION, the same with go:, cargo: or maven:, "
    "a checkout, or git+URL@ref"
)
_TARGETS = Option("targets", _TARGET, _SDK_HELP, many=True, nargs="*")
_SEED = Option("--seed", _INTEGER, "the same seed gives the same cases (default: 0)", 0)
_CASES_HELP = f"random cases after the sweep, over all revisions (default: {DEFAULT_CASES})"
_TIME = Option("--time", _SECONDS, "after the sweep, search for this long instead")
EXCLUSIVE = (Option("--cases", _COUNT, _CASES_HELP, DEFAULT_CASES), _TIME)
"""At most one of these may be given."""
_WORKERS = Option("--workers", _POSITIVE, f"processes (default here: {default_count()})", default_count())
_SCHEDULER_HELP = "work on a Dask cluster in place of --workers, as in tcp://HOST:8786"
_SCHEDULER = Option("--scheduler", Value("ADDRESS"), _SCHEDULER_HELP)
_SPEC = Option("--spec", _DIR, "use the schemas in a checkout of the specification")
_REPORT_FILE = Value("FILE", "path", _report_path)
_REPORT = _repeatable("--report", _REPORT_FILE, f"write a report: {', '.join(RENDERERS)}")
_VERBOSE = Option("--verbose", _SWITCH, "print every finding in full, and what was not verified", short="-v")
NO_SETTINGS = _cli_switch("--no-settings", help="ignore [tool.mcp-skew] in pyproject.toml")
BASELINE = Option(
    "--baseline", Value("FILE", "path", Path), "a TOML file of findings that do not fail the run"
)
_VERDICT = Value(choices=("crash", "violation", "warning", "change", "never"))
_RESULTS = (
    Option("--fail-on", _VERDICT, "exit 1 at this verdict or worse (default: violation)", "violation"),
    _repeatable("--owner", Value(choices=[*map(str, Owner)]), "only this owner's findings fail the run"),
    BASELINE,
    # As a setting, this would make every run pass. So would --record.
    _cli_switch("--update-baseline", help="accept this run's findings, and drop stale entries"),
    Option("--save", _DIR, "write each confirmed finding there as a case to replay"),
    _REPORT,
    _VERBOSE,
)

_REVISION = _repeatable("--revision", Value("R", "revision"), "test only this revision")
_SEARCH = (
    _SEED,
    *EXCLUSIVE,
    Option("--starts", _COUNT, "processes for cases that need their own (default: by what a start costs)"),
    Option("--budget", _SECONDS, "stop the whole run after this long, and report what was not reached"),
    _WORKERS,
    _SCHEDULER,
    _SPEC,
)
_MODE_HELP = "a configuration of the server or client on an SDK, such as stateless; or all"

RUN = (
    _TARGETS,
    Option("--all-releases", _SWITCH, "test every release in each range, and date the findings"),
    _REVISION,
    *TARGETING,
    Option("--role", Value(choices=ROLES), "which half of an SDK to test (default: server)", "server"),
    Option("--mode", Value("M"), f"{_MODE_HELP} (repeatable; default: default)", many=True),
    _cli_switch("--exhaustive", help="play every case on every revision, transport and mode"),
    *_SEARCH,
    *_RESULTS,
    NO_SETTINGS,
)
_BOTH = "(repeatable; default: each that both have)"
_GRADE_HELP = "exit 1 on a new finding, or a change of this grade or worse (default: breaking)"
DIFF = (
    replace(_TARGETS, help="the old SDK and the new, as for run; --cmd or --url may stand for either"),
    _REVISION,
    *(option for option in TARGETING if option not in (_TRANSPORT, *_HOST_FILE)),
    replace(_TRANSPORT, help=f"how to reach the reference server or client {_BOTH}"),
    Option("--role", Value(choices=ROLES), f"which half of an SDK to compare {_BOTH}", many=True),
    Option("--mode", Value("M"), f"{_MODE_HELP} {_BOTH}", many=True),
    _cli_switch("--exhaustive", help="play every case on every revision, transport and mode"),
    *_SEARCH,
    # The setting of this name holds a verdict, for the other commands.
    Option(
        "--fail-on",
        Value(choices=(*map(str, Grade), "never")),
        _GRADE_HELP,
        Grade.BREAKING.value,
        is_setting=False,
    ),
    *_RESULTS[1:],
    NO_SETTINGS,
)
_DRAWN_CALLS = 10
INTEROP = (
    replace(_TARGETS, help="SDKs, as for run; each is a client and a server (default: the newest of each)"),
    *(
        one
        for one in TARGETING
        if one not in (_SERVER, _REQUIREMENTS, _PROJECT, _ENTRY, _TRANSPORT, *_HOST_FILE)
    ),
    Option(
        "--transport",
        Value(choices=[*map(str, CURRENT_TRANSPORTS)]),
        "how they meet (repeatable; default: each that both have)",
        many=True,
    ),
    Option("--clients-only", _SWITCH, "use the SDKs only as clients, of --cmd or --url"),
    _SEED,
    Option(
        "--cases", _COUNT, f"calls with drawn arguments for each pair (default: {_DRAWN_CALLS})", _DRAWN_CALLS
    ),
    _WORKERS,
    *(one for one in _RESULTS if one.name != "--owner"),
)
_PATHS_HELP = "case files, folders of them, or ids that a run printed (default: the shipped corpus)"
REPLAY = (
    Option("paths", Value("PATH", "path"), _PATHS_HELP, many=True, nargs="*"),
    _repeatable("--target", _TARGET, "an SDK, as for run", nargs="+"),
    *(option for option in TARGETING if option is not _TRANSPORT),
    _cli_switch("--record", help="write what happens into each file's fails_on and passes_on"),
    _WORKERS,
    _REPORT,
    replace(_VERBOSE, help="also print each exchange"),
    NO_SETTINGS,
)
_RANGE_HELP = (
    "such as 'mcp>=1.9,<2' (default: what --requirements asks for, or else mcp); "
    "with --commits, the path or git+URL of an SDK's repository"
)
BISECT = (
    Option("range", Value("RANGE|REPOSITORY"), _RANGE_HELP, nargs="?", is_setting=False),
    Option("--commits", Value("OLD..NEW"), "search these commits of REPOSITORY", is_setting=False),
    Option("--case", _FILE, "a case file, or an id that a run printed"),
    replace(_SERVER, help="a Python script to run in place of the reference server"),
    replace(_REQUIREMENTS, help="what --server needs, and where RANGE may come from"),
    _PROJECT,
    _ENTRY,
    _EXAMPLES,
    Option("--all", _SWITCH, "run every release or commit, and infer nothing"),
    replace(_ENV, help="a variable for --server, hidden in the output (repeatable)"),
    replace(_ALLOW_TOOL, help="call this tool of --server though it is not marked read-only (repeatable)"),
    *_TIMEOUTS,
    replace(_LATEST_DEPS, help="install today's dependencies, not a release's own day's"),
    _WORKERS,
    NO_SETTINGS,
)
_EACH = "(repeatable; default: each that an SDK has)"
_ENGINE_HELP = "what makes the inputs (repeatable; default: all)"
FUZZ = (
    replace(_TARGETS, help="SDK releases or checkouts, as for run (default: mcp)"),
    replace(_TIME, help="how long to fuzz (required); starting, instrumenting and confirming come on top"),
    Option("--state", _DIR, "keep the corpus and findings there, and resume from it"),
    Option("--minimise", _SWITCH, "drop inputs from --state that add no coverage, then stop"),
    *(option for option in TARGETING if option not in (_TRANSPORT, *_HOST_FILE)),
    replace(_TRANSPORT, help="what to fuzz (repeatable; default: both, or stdio for your own server)"),
    Option("--role", Value(choices=ROLES), f"which half of an SDK to fuzz {_EACH}", many=True),
    Option("--mode", Value("M"), f"{_MODE_HELP} {_EACH}", many=True),
    Option("--engine", Value(choices=[*map(str, CHOOSABLE)]), _ENGINE_HELP, many=True),
    replace(_SEED, help="for the engines; timing still varies a job"),
    replace(_WORKERS, help=f"processes (default here: {cores()})", default=cores()),
    _SCHEDULER,
    *_RESULTS,
    NO_SETTINGS,
)
EXPLAIN = (Option("name", Value("METHOD|RULE"), "such as ping, or id-echoed; a finding's id names its rule"),)
AUDIT = (
    replace(_TARGETS, help="as for run (default: mcp, unless --spec is given)"),
    replace(_SPEC, help="list methods that leave this checkout's schemas unexplained"),
)
COMMANDS = {
    "run": RUN,
    "diff": DIFF,
    "interop": INTEROP,
    "replay": REPLAY,
    "bisect": BISECT,
    "fuzz": FUZZ,
    "explain": EXPLAIN,
    "audit": AUDIT,
}


class _Collect(argparse.Action):
    """Gather an option's values in a list, and note in `typed` the order in which such options came."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        new = values if self.nargs else [values]
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest) or ()), *new])
        namespace.typed = [*getattr(namespace, "typed", ()), *[self.dest] * len(new)]


def declare(parser: argparse.ArgumentParser, options: Sequence[Option]) -> None:
    """The parser gets no defaults, so that a flag typed with its default value still beats a setting."""
    targeting = parser.add_argument_group("what to test") if _CMD in options else parser
    exclusive = parser.add_mutually_exclusive_group() if _TIME in options else parser
    for option in options:
        group = targeting if option in TARGETING else exclusive if option in EXCLUSIVE else parser
        add = partial(group.add_argument, *filter(None, (option.short, option.name)), help=option.help)
        value, nargs = option.value, option.nargs
        if value is _SWITCH:
            add(action="store_true", default=None)
        else:
            action = _Collect if option.many else "store"
            add(action=action, nargs=nargs, type=value.parse, choices=value.choices, metavar=value.metavar)


def defaults(options: Sequence[Option]) -> dict[str, Any]:
    return {one.dest: [] if one.many else False if one.value is _SWITCH else one.default for one in options}
