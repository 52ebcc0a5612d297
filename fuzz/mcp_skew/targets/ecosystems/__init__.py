"""The package ecosystems. To add one, implement `Ecosystem` in a module here and list it below."""

import re
from typing import Any, Final

from mcp_skew.targets.ecosystems.base import Ecosystem
from mcp_skew.targets.ecosystems.npm import Npm
from mcp_skew.targets.ecosystems.pypi import PyPi

# The first whose prefix fits a name has it, so the one with no prefix comes last.
ECOSYSTEMS: Final[dict[str, Ecosystem]] = {"npm": Npm(), "pypi": PyPi()}


def ecosystem_of(name: str) -> Ecosystem:
    return next(one for one in ECOSYSTEMS.values() if name.startswith(one.prefix))


def parse_release(name: str) -> tuple[str, Any] | None:
    """The package and a sortable version, in a name such as `mcp==1.9.3`."""
    ecosystem = ecosystem_of(name)
    package, _, version = name.rpartition(ecosystem.separator)
    if not (match := re.fullmatch(r"([\w.:@/-]+)(\[.*\])?", package)):
        return None
    try:
        return match[1], ecosystem.sort_key(version)
    except ValueError:
        return None


def _exceptions(stderr: str) -> list[re.Match[str]]:
    # A user's command may be in any language, so every runtime's format is tried.
    found = (match for one in ECOSYSTEMS.values() for match in one.exception.finditer(stderr))
    return sorted(found, key=re.Match.start)


def last_exception(stderr: str) -> str:
    """The line that names the last exception, or failing that the last line."""
    named = [match[0].lstrip(" |") for match in _exceptions(stderr)]
    return (named or stderr.strip().splitlines() or [""])[-1].strip()[:300]


def crash_site(stderr: str, *, first: bool = False) -> str | None:
    """The last exception's type and the file that raised it. It goes into ids, so its form is frozen."""
    if not (found := _exceptions(stderr)):
        return None
    exception = found[0 if first else -1]
    file = next(filter(None, (one.raising_file(stderr, exception) for one in ECOSYSTEMS.values())), None)
    return file and f"{exception[1]} in {file}"
