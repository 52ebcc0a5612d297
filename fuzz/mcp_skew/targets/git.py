"""Resolve git refs through a bare mirror in the cache. URLs are passed to git, never stored."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mcp_skew.targets import cache
from mcp_skew.targets.errors import TargetError, tail

# A git hook sets these, and they would point every command at the user's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Commit:
    id: str
    committed: datetime


def run_git(repository: Path, *arguments: str, work_tree: Path | None = None) -> str:
    """`repository` is a git folder. It is named outright, as safe.bareRepository may forbid finding one."""
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        done = subprocess.run(
            ["git", f"--git-dir={repository}", *arguments],
            cwd=work_tree,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env={**env, "GIT_TERMINAL_PROMPT": "0"},
        )
    except OSError as error:
        raise TargetError(f"could not run git: {error.strerror}") from None
    if done.returncode != 0:
        raise TargetError(f"git {arguments[0]} failed: {tail(done.stderr)}")
    return done.stdout


def find_commit(repository: Path, ref: str) -> Commit | None:
    try:
        line = run_git(repository, "rev-list", "--timestamp", "--max-count=1", f"{ref}^{{commit}}", "--")
    except TargetError:
        return None
    seconds, commit = line.split()
    return Commit(commit, datetime.fromtimestamp(int(seconds), UTC))


def head(tree: Path) -> Commit | None:
    """The commit checked out at ``tree``; None if it is not the root of a repository."""
    return find_commit(tree / ".git", "HEAD") if (tree / ".git").exists() else None


def mirror_of(public_url: str) -> Path:
    return cache.root() / "git" / cache.digest(public_url)


def is_shallow(repository: Path) -> bool:
    return run_git(repository, "rev-parse", "--is-shallow-repository").strip() == "true"


def _fetch(mirror: Path, url: str, *refspecs: str) -> None:
    # The source may have gained history since it left the mirror shallow.
    depth = ["--update-shallow", *["--unshallow"] * is_shallow(mirror)]
    run_git(mirror, "fetch", "--quiet", "--prune", *depth, "--no-write-fetch-head", "--", url, *refspecs)


def resolve(mirror: Path, url: str, ref: str) -> tuple[Commit, tuple[str, ...]]:
    """Fetch ``url`` and return the commit of ``ref``, with a note if it may be stale."""
    is_id = re.fullmatch(r"[0-9a-f]{40}", ref) is not None
    local = "refs/remote-head" if ref == "HEAD" else ref
    refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
    if ref == "HEAD" or ref.startswith("refs/"):
        refspecs.append(f"+{ref}:{local}")
    with cache.locked(mirror):
        mirror.mkdir(exist_ok=True)
        run_git(mirror, "init", "--quiet", "--bare", "--object-format=sha1")
        if is_id and (commit := find_commit(mirror, ref)):
            return commit, ()
        try:
            _fetch(mirror, url, *refspecs)
        except TargetError as error:
            if commit := find_commit(mirror, local):
                return commit, (f"using {commit.id[:12]}, the last commit seen for {ref}: {error}",)
            raise
        if is_id and not find_commit(mirror, ref):
            _fetch(mirror, url, f"{ref}:refs/commits/{ref}")  # It is on no branch.
        if commit := find_commit(mirror, local):
            return commit, ()
    raise TargetError(f"{url} has no branch, tag or commit {ref!r}")


def tree_of(mirror: Path, commit: Commit) -> Path:
    """A work tree of the commit, in the cache. It keeps its history, from which a build may take its version."""
    tree = cache.root() / "trees" / commit.id
    finished = tree.with_suffix(".complete")
    with cache.locked(tree):
        if not finished.exists() or head(tree) != commit:
            finished.unlink(missing_ok=True)
            shutil.rmtree(tree, ignore_errors=True)
            with cache.locked(mirror):
                # Forced twice, to take over from an interrupted checkout of the same tree.
                add = ("worktree", "add", "--quiet", "--force", "--force", "--detach")
                run_git(mirror, *add, str(tree), commit.id)
            finished.touch()
    return tree


def visible_files(tree: Path) -> list[str]:
    """What a repository's work tree tracks, or could: all but the ignored files. Some may have been deleted."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return run_git(tree / ".git", *listing, work_tree=tree).split("\0")[:-1]
