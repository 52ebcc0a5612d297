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
    #: The reference client's script, and what more to import ahead of time.
    client: Path | None
    client_preload: tuple[str, ...]


@dataclass(frozen=True)
class NpmPackage:
    name: str
    family: Family
    minimum: Version
    roles: tuple[str, ...]
    #: What an author installs beside it, as npm takes them: ``zod@4``.
    companions: tuple[str, ...]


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
        client_preload=tuple(fields.get("client_preload", ())),
    )


@functools.cache
def families() -> dict[str, Family]:
    """By the name of the folder."""
    return {family.name: family for family in map(_read, sorted(ADAPTERS.glob("*/family.toml")))}


@functools.cache
def npm_packages() -> dict[str, NpmPackage]:
    """By the name that targets use: ``npm:`` and the package."""
    found = {}
    for family in families().values():
        if family.ecosystem != "npm":
            continue
        manifest = tomllib.loads((ADAPTERS / family.name / "family.toml").read_text(encoding="utf-8"))
        for name in family.packages:
            own = manifest.get("package", {}).get(name, {})
            found[f"npm:{name}"] = NpmPackage(
                name=name,
                family=family,
                minimum=Version(own["minimum"]) if "minimum" in own else family.minimum,
                roles=tuple(own.get("roles", ("server", "client"))),
                companions=tuple(own.get("companions", ())),
            )
    return found


def npm_package(package: str) -> NpmPackage:
    if found := npm_packages().get(package):
        return found
    raise _unknown(package)


@functools.cache
def python_packages() -> dict[str, Family]:
    """The family of each Python package that has one, by canonical name."""
    return {
        canonicalize_name(package): family
        for family in families().values()
        if family.ecosystem == "python"
        for package in family.packages
    }


def family_of(package: str) -> Family:
    return python_packages().get(canonicalize_name(package)) or npm_package(package).family


def _unknown(package: str) -> TargetError:
    known = ", ".join([*python_packages(), *npm_packages()])
    return TargetError(f"there is no adapter for the package {package!r}; known SDKs: {known}")
