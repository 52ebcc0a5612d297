"""Install one SDK in a new virtual environment, with the dependencies of its day."""

import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from mcp_skew.targets.cache import Environment, Environments, frozen_in, install_as_of
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.python.index import run_uv


def python_in(path: Path) -> Path:
    return path / "venv" / "bin" / "python"


def site_packages_in(path: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(path / "venv")}))


def _installed(path: Path) -> set[str]:
    python_in(path).stat()  # Follows the link to the base interpreter, which may be gone.
    return set(os.listdir(site_packages_in(path))) - {"__pycache__"}


VENVS = Environments(_installed)


def install(
    path: Path,
    package: str,
    arguments: Sequence[str],
    *,
    shown: str,
    as_of: datetime | None,
    notes: tuple[str, ...] = (),
    env: Mapping[str, str] | None = None,
) -> Environment:
    """Run ``uv pip install ARGUMENTS`` in ``path``, and record what that installed."""
    doing = f"install {shown}"
    run_uv("venv", "--no-project", f"--python={sys.executable}", str(path / "venv"), doing=doing)
    pip = ("pip", "install", f"--python={python_in(path)}", "--compile-bytecode", *arguments)
    notes += install_as_of(
        as_of,
        lambda cutoff: run_uv(*pip, *[f"--exclude-newer={cutoff}"] * bool(cutoff), doing=doing, env=env),
    )
    found = distributions(path=[str(site_packages_in(path))])
    installed = {str(canonicalize_name(one.name)): one.version for one in found}
    if package not in installed:
        raise TargetError(f"could not {doing}: uv succeeded, but {package} is not in the environment")
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(installed.items()))
    frozen_in(path).write_text(pins, encoding="utf-8")
    return Environment(path, installed[package], notes)
