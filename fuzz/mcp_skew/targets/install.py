"""Install one SDK in a new virtual environment, with the dependencies of its day."""

import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from mcp_skew.targets.cache import Environment, frozen_in, python_in, site_packages_in
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.index import Unsatisfiable, run_uv

# Packages that are released together reach the index in no fixed order.
GRACE = timedelta(days=1)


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
    if as_of is None:
        run_uv(*pip, doing=doing, env=env)
    else:
        cutoff = (as_of + GRACE).astimezone(UTC)
        try:
            run_uv(*pip, f"--exclude-newer={cutoff:%Y-%m-%dT%H:%M:%SZ}", doing=doing, env=env)
        except Unsatisfiable:
            run_uv(*pip, doing=doing, env=env)
            notes += (f"its dependencies do not resolve as of {cutoff:%Y-%m-%d}, so the newest are used",)

    installed = {
        str(canonicalize_name(found.name)): found.version
        for found in distributions(path=[str(site_packages_in(path))])
    }
    if package not in installed:
        raise TargetError(f"could not {doing}: uv succeeded, but {package} is not in the environment")
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(installed.items()))
    frozen_in(path).write_text(pins, encoding="utf-8")
    return Environment(path, installed[package], notes)
