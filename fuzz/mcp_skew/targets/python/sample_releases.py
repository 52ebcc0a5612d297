"""Find a release of an SDK on which an import works, by trying it on a few that lie far apart."""

import subprocess
from collections.abc import Iterator

from packaging.version import Version

from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import package_named
from mcp_skew.targets.naming import parse_target
from mcp_skew.targets.prepared import InstalledSdk
from mcp_skew.targets.provision import prepare
from mcp_skew.targets.python.install import python_in

_IMPORT_SECONDS = 20
_TRY = "import sys; m, n = sys.argv[1:]; found = __import__(m, fromlist=[n or '_']); n and getattr(found, n)"


def sample_releases(package: str, unlike: str | None = None) -> Iterator[InstalledSdk]:
    """Those of the same major version as ``unlike`` come last, being the least likely to differ from it."""
    alike = []
    for release in _newest_first(package):
        if unlike and Version(release.version).major == Version(unlike).major:
            alike.append(release)
        else:
            yield release
    yield from alike


def _newest_first(package: str) -> Iterator[InstalledSdk]:
    """The last release of each major version, then the oldest that is supported."""
    minimum = Version(package_named(package).minimum)
    try:
        below = ""
        while True:
            yield (found := _installed(package + below))
            major = Version(found.version).major
            if major <= minimum.major:
                break
            below = f"<{major}"
        yield _installed(f"{package}=={minimum}")
    except TargetError:
        return  # Offline, only what is cached can be tried.


def _installed(text: str) -> InstalledSdk:
    sdk = prepare(parse_target(text)).sdk
    assert sdk is not None
    return sdk


def can_import(sdk: InstalledSdk, module: str, name: str = "") -> bool:
    """Whether it works in that environment, away from any folder or variable that could shadow it."""
    argv = [str(python_in(sdk.path)), "-I", "-B", "-c", _TRY, module, name]
    try:
        done = subprocess.run(argv, input=b"", capture_output=True, cwd="/", timeout=_IMPORT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
