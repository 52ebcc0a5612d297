"""Run npm, pnpm and a package's build script."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcp_skew.targets.errors import TargetError, Unsatisfiable, tail

_SETTINGS = (
    *("--json", "--color=false", "--loglevel=error", "--no-update-notifier", "--global=false"),
    # By default npm takes over a minute to give up on a registry that is not there.
    *("--fetch-retry-mintimeout=250", "--fetch-retry-maxtimeout=2000"),
)
_PATH_VARIABLES = re.compile(
    r"NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|npm_config_(cache|cafile|globalconfig|logs_dir|userconfig)",
    re.IGNORECASE,
)


def program(name: str, *, doing: str) -> str:
    if found := shutil.which(name):
        return str(Path(found).absolute())
    raise TargetError(f"could not {doing}: {name} is not on PATH; npm: targets need Node.js 20+ and npm")


def _run(
    argv: Sequence[str], doing: str, cwd: Path, more: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, **more}
    for name in filter(_PATH_VARIABLES.fullmatch, os.environ):
        env[name] = env[name] and os.path.abspath(os.path.expanduser(env[name]))
    try:
        return subprocess.run(
            argv, input="", capture_output=True, encoding="utf-8", errors="replace", cwd=cwd, env=env
        )
    except OSError as error:
        raise TargetError(f"could not {doing}: {Path(argv[0]).name} did not run: {error}") from None


def run_tool(argv: Sequence[str], *, doing: str, cwd: Path, env: Mapping[str, str]) -> None:
    """Run a program whose output matters only if it fails. Compilers complain on stdout."""
    done = _run(argv, doing, cwd, {"NO_COLOR": "1", **env})
    if done.returncode != 0:
        output = tail(f"{done.stdout} {done.stderr}")
        raise TargetError(f"could not {doing}: {output or f'it ended with status {done.returncode}'}")


def run_npm(*arguments: str, doing: str, cwd: Path = Path("/")) -> Any:
    """npm's answer. It runs outside the user's project, whose settings must not shape a shared cache."""
    done = _run([program("npm", doing=doing), *_SETTINGS, *arguments], doing, cwd, {})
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
