"""Parse a command line, carry it out, and turn however it ends into an exit status."""

import argparse
import errno
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.metadata import version

from hypothesis_mcp.spec.schema import SpecError
from mcp_skew.cli import (
    audit,
    bisect,
    diff,
    explain,
    fuzz,
    interop,
    options,
    replay,
    results,
    run,
    settings,
    signals,
    targeting,
)
from mcp_skew.cli.common import INTERRUPTED, UNUSABLE, UsageError, say
from mcp_skew.cli.streams import Output
from mcp_skew.execution.dask import ClusterError
from mcp_skew.execution.process import WorkerDied
from mcp_skew.model.report import Report
from mcp_skew.report.redact import Redactor
from mcp_skew.report.text import inert
from mcp_skew.targets import TargetError
from mcp_skew.textfiles import UnreadableFile

_EXPLAINED = (UsageError, TargetError, SpecError, UnreadableFile, ClusterError, WorkerDied)
_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_EXIT_STATUS = """\
exit status:
  0    clean
  1    findings at or above --fail-on
  2    wrong usage, nothing was tested, a target did not start or was lost, or mcp-skew failed
  130  interrupted; reports are still written"""


def _parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="mcp-skew",
        description="Find where MCP SDKs disagree with the specification, each other and their own past.",
        epilog=_EXIT_STATUS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"mcp-skew {version('mcp-skew')}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (run, diff, interop, replay, bisect, fuzz, explain, audit):
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        # An abbreviation that works today would be broken by tomorrow's new flag.
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        options.declare(command, options.COMMANDS[name])
        command.set_defaults(execute=module.execute, command=name)
    return top


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace:
    """Flags override the settings in pyproject.toml, which override the defaults."""
    parsed = _parser().parse_args(argv)
    given = {dest: value for dest, value in vars(parsed).items() if value not in (None, [])}
    declared = options.COMMANDS[parsed.command]
    uses_settings = options.NO_SETTINGS in declared and not parsed.no_settings
    configured = settings.load(declared, given) if uses_settings else {}
    return argparse.Namespace(**options.defaults((*options.TARGETING, *declared)) | configured | given)


def execute(argv: Sequence[str] | None) -> int:
    stdout = Output(sys.stdout)
    with redirect_stdout(stdout), redirect_stderr(Output(sys.stderr)):
        status = _status_of(argv)
        if stdout.error is not None:
            print(f"mcp-skew: could not write to stdout: {stdout.error.strerror}", file=sys.stderr)
            status = UNUSABLE
    return INTERRUPTED if signals.received() else status


def _status_of(argv: Sequence[str] | None) -> int:
    secrets: tuple[str, ...] = ()
    try:
        arguments = parse(argv)
        # The command says what is wrong, and starts nothing.
        with suppress(UsageError, TargetError, UnreadableFile):
            secrets = targeting.secrets(arguments)
        return _interruptibly(arguments)
    except SystemExit:
        raise
    # A panic in a library that is written in Rust is not an Exception.
    except BaseException as error:
        message, details = map(Redactor(secrets).text, _explained(error))
        say(f"mcp-skew: {message}", stderr=True)
        if details:
            print(inert(details, keep="\n"), file=sys.stderr)
        return UNUSABLE


def _interruptibly(arguments: argparse.Namespace) -> int:
    """Until a command has workers to stop it has found nothing, so a signal simply ends it."""
    try:
        try:
            signals.on_signal(signals.interrupt)
            return int(arguments.execute(arguments))
        finally:
            signals.on_signal(None)
    except KeyboardInterrupt:
        if "report" in arguments:
            replays = () if arguments.command == "replay" else None
            pairs = () if arguments.command == "interop" else None
            nothing = Report(
                getattr(arguments, "seed", 0), (), (), interrupted=True, replays=replays, pairs=pairs
            )
            results.deliver(nothing, arguments)
        else:
            print("Interrupted.")
        return INTERRUPTED


def _explained(error: BaseException) -> tuple[str, str]:
    """A message, and for a fault of ours the traceback, which is not to be wrapped."""
    if isinstance(error, _EXPLAINED):
        return str(error), ""
    if isinstance(error, OSError) and (error.filename or error.errno in _EXHAUSTED):
        return f"could not use {error.filename}: " * bool(error.filename) + str(error.strerror), ""
    details = "".join(traceback.format_exception(error)).rstrip()
    return "internal error. This is a fault of mcp-skew, not a finding; please report it.", details
