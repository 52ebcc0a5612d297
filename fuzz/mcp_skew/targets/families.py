"""The SDK families, read from ``adapters/*/family.toml``."""

import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from mcp_skew.targets.errors import TargetError

ADAPTERS = Path(__file__).resolve().parent.parent / "adapters"


@dataclass(frozen=True)
class Family:
    """Packages that one reference server runs on."""

    name: str
    ecosystem: str
    packages: tuple[str, ...]
    minimum: Version
    server: Path
    preload: tuple[str, ...]
    #: The script that serves Streamable HTTP, and what more to import ahead of time for it.
    http: Path | None
    http_preload: tuple[str, ...]
    #: For coverage-guided fuzzing: the script that serves in process, and the packages to instrument.
    in_process: Path | None
    instrument: tuple[str, ...]
    #: The reference client's script, the packages that it runs on, and what more to import ahead of time.
    client: Path | None
    client_packages: tuple[str, ...]
    client_preload: tuple[str, ...]


def _read(manifest: Path) -> Family:
    fields = tomllib.loads(manifest.read_text(encoding="utf-8"))
    return Family(
        name=manifest.parent.name,
        ecosystem=fields["ecosystem"],
        packages=tuple(fields["packages"]),
        minimum=Version(fields["minimum"]),
        server=manifest.parent / fields["server"],
        in_process=manifest.parent / fields["in_process"] if "in_process" in fields else None,
        instrument=tuple(fields.get("instrument", ())),
        preload=tuple(fields.get("preload", ())),
        http=manifest.parent / fields["http"] if "http" in fields else None,
        http_preload=tuple(fields.get("http_preload", ())),
        client=manifest.parent / fields["client"] if "client" in fields else None,
        client_packages=tuple(fields.get("client_packages", fields["packages"])),
        client_preload=tuple(fields.get("client_preload", ())),
    )


@functools.cache
def python_packages() -> dict[str, Family]:
    """The family of each Python package that has one, by canonical name."""
    families = map(_read, sorted(ADAPTERS.glob("*/family.toml")))
    return {
        canonicalize_name(package): family
        for family in families
        if family.ecosystem == "python"
        for package in family.packages
    }


def family_of(package: str) -> Family:
    known = python_packages()
    if family := known.get(canonicalize_name(package)):
        return family
    raise TargetError(f"there is no adapter for the package {package!r}; known SDKs: {', '.join(known)}")


def family_named(name: str) -> Family | None:
    """The family whose folder has this name, in any ecosystem."""
    manifest = ADAPTERS / name / "family.toml"
    return _read(manifest) if name and manifest.is_file() else None
