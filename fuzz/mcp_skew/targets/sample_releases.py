"""Find a release of an SDK on which an import works, by trying it on a few that lie far apart."""

import subprocess
from collections.abc import Iterator

from packaging.version import Version

from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import family_of
from mcp_skew.targets.naming import parse_target
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.targets.provision import prepare

_IMPORT_SECONDS = 20
_TRY = "import sys; m, n = sys.argv[1:]; found = __import__(m, fromlist=[n or '_']); n and getattr(found, n)"


def sample_releases(package: str, unlike: str | None = None) -> Iterator[PreparedTarget]:
    """Those of the same major version as ``unlike`` come last, being the least likely to differ from it."""
    alike = []
    for release in _newest_first(package):
        if unlike and Version(str(release.version)).major == Version(unlike).major:
            alike.append(release)
        else:
            yield release
    yield from alike


def _newest_first(package: str) -> Iterator[PreparedTarget]:
    """The last release of each major version, then the oldest that is supported."""
    minimum = family_of(package).minimum
    try:
        below = ""
        while True:
            yield (found := prepare(parse_target(package + below)))
            major = Version(str(found.version)).major
            if major <= minimum.major:
                break
            below = f"<{major}"
        yield prepare(parse_target(f"{package}=={minimum}"))
    except TargetError:
        return  # Offline, only what is cached can be tried.


def can_import(prepared: PreparedTarget, module: str, name: str = "") -> bool:
    """Whether it works in that environment, away from any folder or variable that could shadow it."""
    argv = [str(prepared.executable), "-I", "-B", "-c", _TRY, module, name]
    try:
        done = subprocess.run(argv, input=b"", capture_output=True, cwd="/", timeout=_IMPORT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0
