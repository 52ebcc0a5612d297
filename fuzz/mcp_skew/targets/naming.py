"""Turn the text of a target into a record. Nothing is fetched or built here."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from mcp_skew.targets.checkouts import package_of
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import family_of, npm_package, python_packages
from mcp_skew.targets.requirements import Requirements

_FORMS = (
    "use a release (mcp==1.9.3), a range ('mcp<2'), npm:PACKAGE@VERSION, "
    "the path of an SDK checkout, or git+URL@ref"
)
_NPM = re.compile(r"npm:(?P<name>@?[^@]*)(?:@(?P<range>.*))?")
_NPM_PIN = re.compile(r"[=v]?((\d+\.\d+\.\d+)(?:-(?:alpha|beta|rc)\.\d+)?)", re.ASCII)
# npm would also take a path, a URL or an alias here, and install something other than the SDK.
_NPM_RANGE = re.compile(r"latest|[\d^~<>=*xXv][\d^~<>=*xXv.| -]*", re.ASCII)
_GIT_SCHEMES = ("https", "http", "ssh", "git", "file")


@dataclass(frozen=True)
class Release:
    """The newest release on the index that matches ``specifier``."""

    text: str
    package: str
    extras: tuple[str, ...]
    specifier: str
    pin: str | None

    def pinned(self, version: str) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return f"{self.package}{extras}=={version}"


@dataclass(frozen=True)
class NpmRelease(Release):
    """``package`` begins with ``npm:``, and ``specifier`` is a range as npm writes them."""

    def pinned(self, version: str) -> str:
        return f"{self.package}@{version}"


@dataclass(frozen=True)
class Checkout:
    text: str
    package: str
    path: Path


@dataclass(frozen=True)
class GitRef:
    """``text`` and ``public_url`` are safe to show; ``url`` may hold credentials."""

    text: str
    public_url: str
    ref: str
    url: str = field(repr=False)


Sdk = Release | Checkout | GitRef


@dataclass(frozen=True)
class Script:
    """A user's server, run on an SDK in place of the reference server. It goes by the SDK's name."""

    sdk: Sdk
    file: str
    requirements: Requirements | None = None
    env: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Set on top of the harness's own variables."""
    rate: float | None = None

    @property
    def text(self) -> str:
        return self.sdk.text


Target = Sdk | Script


def parse_target(text: str) -> Sdk:
    text = text.strip()
    if not text:
        raise TargetError(f"the target is empty; {_FORMS}")
    if text.startswith("-"):
        raise TargetError(f"{text!r} looks like an option, not a target; {_FORMS}")
    if not text.isprintable():
        raise TargetError(f"the target {text!r} holds a control character")
    if text.startswith("git+"):
        return _git_ref(text)
    if npm := _NPM.fullmatch(text):
        return _npm_release(text, f"npm:{npm['name']}", npm["range"])
    if re.match(r"[a-z]+:", text) or "://" in text:
        raise TargetError(f"{text!r} is not a supported kind of target; {_FORMS}")
    # A package name wins over a folder that happens to share it; ./mcp names the folder.
    is_folder = os.path.isdir(text) and canonicalize_name(text) not in python_packages()
    if is_folder or "/" in text or text.startswith((".", "~")):
        path = Path(os.path.realpath(os.path.expanduser(text)))
        return Checkout(text, package_of(path, shown=text), path)
    return _release(text)


def parse_range(text: str) -> Release:
    target = parse_target(text)
    if not isinstance(target, Release):
        raise TargetError(f"{target.text} is not a range of releases, such as 'mcp>=1.9,<2'")
    return target


def _release(text: str) -> Release:
    try:
        requirement = Requirement(text)
        for clause in requirement.specifier:
            Version(clause.version.removesuffix(".*"))  # === admits any text.
    except (InvalidRequirement, InvalidVersion) as error:
        raise TargetError(f"{text!r} is not a target ({str(error).splitlines()[0]}); {_FORMS}") from None
    if requirement.url or requirement.marker:
        raise TargetError(f"{text!r}: a target takes no URL or environment marker; {_FORMS}")
    package = canonicalize_name(requirement.name)
    minimum = family_of(package).minimum
    clauses = list(requirement.specifier)
    if any(_ends_below(clause, minimum) for clause in clauses):
        raise TargetError(f"{text!r} is too old: the oldest supported release of {package} is {minimum}")
    exact = len(clauses) == 1 and clauses[0].operator in ("==", "===") and "*" not in clauses[0].version
    extras = tuple(sorted({canonicalize_name(extra) for extra in requirement.extras}))
    return Release(text, package, extras, str(requirement.specifier), clauses[0].version if exact else None)


def _npm_release(text: str, package: str, wanted: str | None) -> NpmRelease:
    minimum = npm_package(package).minimum
    if wanted is None:
        return NpmRelease(text, package, (), "", None)
    if pin := _NPM_PIN.fullmatch(wanted):
        if Version(pin[1]) < minimum:
            raise TargetError(f"{text!r} is too old: the oldest supported release of {package} is {minimum}")
        return NpmRelease(text, package, (), pin[1], pin[1])
    if not _NPM_RANGE.fullmatch(wanted):
        raise TargetError(f"{text!r}: after the @ comes a version ({minimum}) or a range ('>={minimum} <3')")
    return NpmRelease(text, package, (), wanted, None)


def _ends_below(clause: Specifier, minimum: Version) -> bool:
    bound = Version(clause.version.removesuffix(".*"))
    return clause.operator != "!=" and bound <= minimum and minimum not in clause and clause.operator != ">"


def _git_ref(text: str) -> GitRef:
    try:
        parts = urlsplit(text.removeprefix("git+"))
        parts.port  # noqa: B018 - raises on a bad port, which is often half of a password.
    except ValueError:
        raise TargetError("the git URL is malformed; percent-encode any credentials in it") from None
    if parts.scheme not in _GIT_SCHEMES or not parts.path.startswith("/"):
        raise TargetError(
            f"a git target is git+SCHEME://HOST/PATH@ref, with one of {', '.join(_GIT_SCHEMES)}"
        )
    if parts.query or parts.fragment:
        raise TargetError("a git target takes no ?query or #fragment; the SDK must be at the repository root")
    path, at, ref = parts.path.rpartition("@") if "@" in parts.path else (parts.path, "", "HEAD")
    if not re.fullmatch(r"\w[\w./+-]*", ref):
        raise TargetError(f"{ref!r} is not the name of a git branch, tag or commit")
    # An SSH user name is part of the address; over HTTP it is often a token.
    keep_user = parts.scheme == "ssh" and parts.password is None
    host = parts.netloc if keep_user else parts.netloc.rpartition("@")[2]
    public_url = f"{parts.scheme}://{host}{path}"
    shown = f"git+{public_url}@{ref}" if at else f"git+{public_url}"
    return GitRef(shown, public_url, ref, url=f"{parts.scheme}://{parts.netloc}{path}")
