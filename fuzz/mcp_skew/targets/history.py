"""List the commits that a bisection searches. A user's repository is only read; builds come from a mirror."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from mcp_skew.targets import git
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.naming import GitRef, parse_git_ref

_EXAMPLE = "as in v1.25.0..v2.0.0"


@dataclass(frozen=True)
class Change:
    """A commit, as a reader knows it."""

    short_id: str
    subject: str
    target: str = field(repr=False)
    """The text that names it as a target, with any credentials."""


@dataclass(frozen=True)
class _Repository:
    shown: str
    remote: GitRef
    folder: Path
    """The git folder that is read: the user's own, or the mirror of a URL."""
    is_mirror: bool

    def commit(self, revision: str) -> tuple[str, tuple[str, ...]]:
        """The id of a revision such as `v2~3`, with a note if it may be stale."""
        name, notes = revision, tuple[str, ...]()
        if self.is_mirror:
            ref = re.split(r"[~^]", revision)[0]
            parse_git_ref(f"{self.remote.text}@{ref}")  # It must be a plain name, as it goes into a refspec.
            try:
                tip, notes = git.resolve(self.folder, self.remote.url, ref)
            except TargetError as error:
                raise self.error(str(error)) from None
            name = tip.id + revision.removeprefix(ref)
        if found := git.find_commit(self.folder, name):
            return found.id, notes
        raise self.error(f"{self.shown} has no branch, tag or commit {revision!r}")

    def error(self, problem: str) -> TargetError:
        """For whatever missing history could explain."""
        if self.folder.exists() and git.is_shallow(self.folder):
            problem += "; it is a shallow clone, so run `git fetch --unshallow --tags` in it first"
        return TargetError(problem)

    def lines(self, *arguments: str) -> list[str]:
        return git.run_git(self.folder, "rev-list", *arguments, "--").split("\n")[:-1]


def parse_commits(text: str) -> tuple[str, str]:
    """OLD and NEW. As in git, NEW is HEAD if it is left out."""
    old, dots, new = text.partition("..")
    if not (old and dots) or new.startswith(".") or ".." in new:
        raise TargetError(f"--commits takes OLD..NEW, {_EXAMPLE}, not {text!r}")
    for revision in (old, new):
        if revision.startswith(("-", "^")) or not revision.isprintable():
            raise TargetError(f"{revision!r} is not the name of a git branch, tag or commit")
    return old, new or "HEAD"


@dataclass(frozen=True)
class History:
    shown: str
    changes: tuple[Change, ...]
    """OLD, then each commit that descends from it on NEW's line of first parents."""
    notes: tuple[str, ...]


def read_history(location: str, commits: str) -> History:
    """`location` is a path or a git+URL."""
    old_name, new_name = parse_commits(commits)
    repository = _open(location)
    (old, old_notes), (new, new_notes) = map(repository.commit, (old_name, new_name))
    if old == new:
        raise TargetError(f"{old_name} and {new_name} are the same commit, so there is nothing between them")
    # With --first-parent too, git would miss the merge that brought in an OLD from a side branch.
    descendants = set(repository.lines("--ancestry-path", f"{old}..{new}"))
    if not descendants:
        if not repository.lines("--max-count=1", f"{old}..{new}"):
            raise TargetError(f"{new_name} is older than {old_name}; use --commits {new_name}..{old_name}")
        advice = f"start from the commit that `git merge-base {old_name} {new_name}` prints"
        raise repository.error(f"{old_name} is not an ancestor of {new_name}; {advice}")
    layout = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %h %s")
    first = repository.lines(*layout, "--max-count=1", old)
    later = repository.lines(*layout, "--first-parent", "--reverse", f"{old}..{new}")
    changes = []
    for commit, short_id, subject in (line.split(" ", 2) for line in first + later):
        if commit == old or commit in descendants:
            readable = subject.encode(errors="replace").decode()
            changes.append(Change(short_id, readable, f"git+{repository.remote.url}@{commit}"))
    # One fetch brings every commit, and one that fails is reported once and not for each.
    git.resolve(git.mirror_of(repository.remote.public_url), repository.remote.url, new)
    return History(repository.shown, tuple(changes), (*old_notes, *new_notes))


def _open(location: str) -> _Repository:
    if location.startswith("git+"):
        remote = parse_git_ref(location)
        if remote.text != f"git+{remote.public_url}":
            raise TargetError(
                f"give git+{remote.public_url} without @{remote.ref}; --commits names the commits"
            )
        return _Repository(remote.text, remote, git.mirror_of(remote.public_url), is_mirror=True)
    path = Path(os.path.realpath(os.path.expanduser(location)))
    if not os.path.isdir(path):
        raise TargetError(
            f"{location} is not a folder; --commits needs the path of a repository, or a git+URL"
        )
    folder = path / ".git" if os.path.exists(path / ".git") else path
    if not os.path.exists(path / ".git") and not os.path.isfile(path / "HEAD"):
        raise TargetError(f"{location} is not the root of a git repository")
    return _Repository(location, parse_git_ref(f"git+{path.as_uri()}"), folder, is_mirror=False)
