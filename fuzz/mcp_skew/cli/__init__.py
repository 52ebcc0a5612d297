"""The command line."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from hypothesis_mcp.spec.schema import SpecError
from mcp_skew.cli import audit, bisect, explain, fuzz, options, replay, run, settings
from mcp_skew.cli.common import INTERRUPTED, UNUSABLE, UsageError
from mcp_skew.execution.dask import ClusterError
from mcp_skew.report.text import inert
from mcp_skew.targets import TargetError
from mcp_skew.textfiles import UnreadableFile

_EXIT_STATUS = """\
exit status:
  0    clean
  1    findings at or above --fail-on
  2    wrong usage, or a target did not install or start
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
    for module in (run, replay, bisect, fuzz, explain, audit):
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


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = parse(argv)
        return int(arguments.execute(arguments))
    except (UsageError, TargetError, SpecError, UnreadableFile, ClusterError) as error:
        print("mcp-skew: " + inert(str(error), keep="\n"), file=sys.stderr)
        return UNUSABLE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return UNUSABLE
