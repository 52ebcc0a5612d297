"""Run the commands of the README and the tutorials, and compare what they print with what the pages show.

A command is run as it is typed, unless one of the two tables below says otherwise.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from docs.pages import ROOT, Command, blocks, commands
from mcp_skew.cli.commands import parse

README = ROOT / "README.md"
MAINTAINER = ROOT / "docs/tutorials/sdk-maintainer.md"
AUTHOR = ROOT / "docs/tutorials/server-author.md"

NARROWED = {
    # In full it takes minutes. This still installs and starts all three releases.
    "make run": "--mode auth --revision 2026-07-28",
    # The SDK leaves several inputs unanswered, and each would cost the usual five seconds.
    "mcp-skew run --project . --owner server --fail-on warning --revision 2025-11-25 --cases 0": "--timeout 1",
    # The settings ask for a search of a minute, which on a busy machine may also be too short to decide.
    "mcp-skew run": "--revision 2025-11-25 --cases 0 --timeout 1 --budget 300",
}
"""The flags that are added to a command, to keep it short."""
NOT_RUN = {
    "make test": "it is running this test",
    "pip install PATH-TO-CLONE": "`make setup` has done so, and tests/test_packaging.py tests the package",
    "mcp-skew diff ../main-checkout .": "it needs the reader's checkouts",
    "mcp-skew run . --mode all --report server.html": "it needs the reader's checkout",
    "mcp-skew run . --role client --mode all --report client.html": "it needs the reader's checkout",
}
"""These are only checked to be well formed."""


def recipe(line: str) -> list[str]:
    """The words of the one command that `make` would run, given that `.venv` is set up."""
    dry_run = [*line.split(), "--dry-run", "--no-print-directory", "--old-file=.venv/.ready"]
    program, *arguments = shlex.split(subprocess.check_output(dry_run, cwd=ROOT, text=True))
    return [Path(program).name, *arguments]


def comparable(text: str) -> str:
    """Without line breaks, and without counts of findings, as a race may add one."""
    return re.sub(r"(?<=[ (])\d+(?= [a-z]|\))", "N", " ".join(["", *text.split()]))


def run(command: Command, folder: Path) -> None:
    program, *arguments = (
        recipe(command.line) if command.line.startswith("make ") else shlex.split(command.line)
    )
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments, *NARROWED.get(command.line, "").split()],
        cwd=folder,
        env=os.environ | {"COLUMNS": "80"},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == (1 if command.shown.startswith("Failed") else 0), done.stdout + done.stderr
    rest = comparable(done.stdout)
    for excerpt in filter(str.strip, re.split(r"^\.\.\.$", command.shown, flags=re.MULTILINE)):
        assert comparable(excerpt) in rest, f"{command.line} did not print:\n{excerpt}\nbut:\n{done.stdout}"
        rest = rest.partition(comparable(excerpt))[2]


def runnable(page: Path) -> list[Command]:
    return [one for one in commands(page) if one.line not in NOT_RUN]


def test_each_exception_is_for_a_command_of_the_pages():
    lines = {one.line for page in (README, MAINTAINER, AUTHOR) for one in commands(page)}
    assert {*NARROWED, *NOT_RUN} <= lines


@pytest.mark.live
@pytest.mark.parametrize("line", NOT_RUN)
def test_a_command_that_is_not_run_is_well_formed(line):
    match shlex.split(line):
        case ["make", _]:
            assert recipe(line)[0] == "pytest"
        case ["pip", "install", _]:
            assert "mcp-skew" in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
        case words:
            assert words[0] == "mcp-skew"
            parse([*words[1:], "--no-settings"])


def test_the_readmes_finding_is_the_one_that_it_replays():
    (shown,) = blocks(README, "text")
    finding_id = runnable(README)[-1].line.split()[2]
    case = json.loads((ROOT / "corpus" / f"{finding_id}.json").read_text())
    steps = [json.dumps(step["send"], separators=(",", ":")) for step in case["steps"]]
    assert re.findall(r"\{.*\}", shown) == steps
    assert all(case[key] in shown for key in ("id", "verdict", "summary", "expected", "observed"))


@pytest.mark.sdk
@pytest.mark.parametrize("command", runnable(README), ids=lambda one: " ".join(one.line.split()[:2]))
def test_the_readme(command):
    run(command, ROOT)


@pytest.mark.sdk
def test_the_maintainers_tutorial(tmp_path):
    for command in runnable(MAINTAINER):
        run(command, tmp_path)


@pytest.mark.sdk
def test_the_authors_tutorial(tmp_path):
    (server, fix), (project, settings) = blocks(AUTHOR, "python"), blocks(AUTHOR, "toml")
    find_bug, replay, run_with_settings = runnable(AUTHOR)
    (tmp_path / "server.py").write_text(server)
    (tmp_path / "pyproject.toml").write_text(project)
    run(find_bug, tmp_path)
    (tmp_path / "server.py").write_text(server.replace("    return round(", fix + "    return round("))
    run(replay, tmp_path)
    (tmp_path / "pyproject.toml").write_text(project + settings)
    run(run_with_settings, tmp_path)
