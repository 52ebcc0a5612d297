"""Name the packages under an SDK that its behaviour depends on."""

from pathlib import Path

from mcp_skew.targets.cache import frozen_in
from mcp_skew.targets.ecosystems import ecosystem_of
from mcp_skew.targets.families import package_named
from mcp_skew.targets.prepared import InstalledSdk


def _versions(package_name: str, environment: Path) -> dict[str, str]:
    separator = ecosystem_of(package_name).separator
    pins = frozen_in(environment).read_text(encoding="utf-8").splitlines()
    return dict(pin.rsplit(separator, 1) for pin in pins)


def dependencies_of(sdk: InstalledSdk) -> frozenset[str]:
    """Each as "name version". The members of an SDK's workspace share its version, and are left out."""
    versions = _versions(sdk.package, sdk.path)
    return frozenset(f"{name} {version}" for name, version in versions.items() if version != sdk.version)


def built_on(package_name: str, environment: Path) -> tuple[str, ...]:
    """A note with the version of each package that the family lists under `built_on`, if there are any."""
    package = package_named(package_name)
    if not package.built_on:
        return ()
    versions = _versions(package_name, environment)
    found = [f"{name} {versions[name]}" for name in package.built_on if name in versions]
    return (f"it is built on {' and '.join(found)}",) if found else ()
