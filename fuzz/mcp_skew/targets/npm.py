"""Run npm: ask it which releases match, and install one with the dependencies of its day.

npm does every look-up, so ranges mean what they mean to npm, and the user's registry and credentials apply.
"""

import json
import shutil
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mcp_skew.targets.cache import Environment, frozen_in
from mcp_skew.targets.errors import TargetError, tail
from mcp_skew.targets.index import Unsatisfiable
from mcp_skew.targets.install import GRACE

_SETTINGS = (
    *("--json", "--color=false", "--loglevel=error", "--no-update-notifier", "--global=false"),
    # By default npm takes over a minute to give up on a registry that is not there.
    *("--fetch-retry-mintimeout=250", "--fetch-retry-maxtimeout=2000"),
)
_INSTALL = ("install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--no-bin-links")


def program(name: str, *, doing: str) -> str:
    if found := shutil.which(name):
        return str(Path(found).absolute())
    raise TargetError(f"could not {doing}: {name} is not on PATH; npm: targets need Node.js 20+ and npm")


def _run(*arguments: str, doing: str, cwd: Path = Path("/")) -> Any:
    """npm's answer. It runs outside the user's project, whose settings must not shape a shared cache."""
    argv = [program("npm", doing=doing), *_SETTINGS, *arguments]
    try:
        done = subprocess.run(
            argv, input="", capture_output=True, encoding="utf-8", errors="replace", cwd=cwd
        )
    except OSError as error:
        raise TargetError(f"could not {doing}: npm did not run: {error}") from None
    try:
        answer = json.loads(done.stdout or "null")
    except ValueError:
        raise TargetError(f"could not {doing}: {tail(done.stderr or done.stdout)}") from None
    if done.returncode == 0:
        return answer
    problem = answer.get("error", {}) if isinstance(answer, dict) else {}
    summary = str(problem.get("summary") or done.stderr)
    # A plain E404 may only mean that the registry refuses us.
    unmet = problem.get("code") in ("ETARGET", "ERESOLVE", "ENOVERSIONS") or "No match found" in summary
    raise (Unsatisfiable if unmet else TargetError)(f"could not {doing}: {tail(summary)}")


def matches(name: str, wanted: str) -> list[str]:
    """The versions in a range, or the one that a tag names."""
    # To npm, * means the latest tag.
    spec = f"{name}@{'>=0.0.1' if wanted in ('', '*') else wanted}"
    try:
        found = _run("view", spec, "version", doing=f"list the releases of {name}")
    except Unsatisfiable:
        return []
    return [found] if isinstance(found, str) else list(found or ())


def _published(name: str, version: str, *, doing: str) -> datetime | None:
    times = _run("view", f"{name}@{version}", "time", doing=doing)
    times = times[0] if isinstance(times, list) and times else times
    return datetime.fromisoformat(times[version]) if times and version in times else None


def install(path: Path, name: str, version: str, companions: Sequence[str], *, dated: bool) -> Environment:
    doing = f"install npm:{name}@{version}"
    published = _published(name, version, doing=doing) if dated else None
    (path / "package.json").write_text('{"private": true}\n', encoding="utf-8")
    (path / "import.mjs").write_text("export default (name) => import(name);\n", encoding="utf-8")
    command = (*_INSTALL, f"{name}@{version}", *companions)
    notes: tuple[str, ...] = ()
    if published is None:
        _run(*command, doing=doing, cwd=path)
        if dated:
            notes = ("the registry gives no upload times, so the newest dependencies are used",)
    else:
        cutoff = (published + GRACE).astimezone(UTC)
        try:
            _run(*command, f"--before={cutoff:%Y-%m-%dT%H:%M:%SZ}", doing=doing, cwd=path)
        except Unsatisfiable:
            _run(*command, doing=doing, cwd=path)
            notes = (f"its dependencies do not resolve as of {cutoff:%Y-%m-%d}, so the newest are used",)

    modules = path / "node_modules"
    installed = {
        str(file.parent.relative_to(modules)): json.loads(file.read_bytes()).get("version")
        for pattern in ("*/package.json", "@*/*/package.json")
        for file in modules.glob(pattern)
    }
    if installed.get(name) != version:
        raise TargetError(f"could not {doing}: npm succeeded, but that release is not in the environment")
    pins = "".join(f"{package}@{number}\n" for package, number in sorted(installed.items()))
    frozen_in(path).write_text(pins, encoding="utf-8")
    return Environment(path, version, notes)
