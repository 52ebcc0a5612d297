"""Plant a fault behind a magic string in a copy of the SDK, and see which of `fuzz` and `run` finds it."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.python.install import site_packages_in
from mcp_skew.targets.python.scripts import pinned_dependencies

RELEASE = "1.30.0"
FILE = "server/fastmcp/prompts/manager.py"
AFTER = '"""Get prompt by name."""\n'
FAULT = '        if "xyzzy-plugh" in name:\n            __import__("os")._exit(9)\n'
PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "mcp"
version = "{version}"
dependencies = {pins}
"""


def plant(tree: Path) -> None:
    sdk = prepare(parse_target(f"mcp=={RELEASE}")).sdk
    assert sdk is not None
    package = shutil.copytree(
        site_packages_in(sdk.path) / "mcp",
        tree / "src/mcp",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    source = (package / FILE).read_text()
    assert AFTER in source
    (package / FILE).write_text(source.replace(AFTER, AFTER + FAULT))
    pins = pinned_dependencies(sdk)
    (tree / "pyproject.toml").write_text(PROJECT.format(version=RELEASE, pins=json.dumps(pins)))


def main(seconds: str = "90") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tree, report = Path(scratch, "sdk"), Path(scratch, "report.json")
        plant(tree)
        for command in (
            ["fuzz", "--time", seconds, "--transport=stdio", "--role=server", "--mode=default"],
            ["run"],
        ):
            subprocess.run(
                [sys.executable, "-m", "mcp_skew", *command, tree, "--report", report],
                capture_output=True,
                check=False,
            )
            # The release has a crash of its own, which ends with another status.
            crashes = [
                one for one in json.loads(report.read_text())["findings"] if "status 9" in one["observed"]
            ]
            print(f"{command[0]}: {[one['case']['steps'] for one in crashes] or 'not found'}", flush=True)
            report.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
