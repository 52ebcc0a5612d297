"""Small git repositories that a test builds and throws away."""

import os
import subprocess


def git(tree, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    # With both dates fixed, a commit has the same id on every run.
    env = os.environ | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2025-01-15T00:00:00Z")
    return subprocess.check_output(["git", *identity, *arguments], cwd=tree, env=env, text=True).strip()


def write(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)


def commit_files(tree, subject, files=None):
    """Returns the short id."""
    tree.mkdir(exist_ok=True)
    write(tree, files or {})
    git(tree, "init", "-q", "-b", "main")
    git(tree, "add", ".")
    git(tree, "commit", "--allow-empty", "-qm", subject)
    return git(tree, "rev-parse", "--short", "HEAD")


def snapshot(tree):
    """Every file and folder, git's own included, with the time that it was last written."""
    return {path: path.lstat().st_mtime_ns for path in tree.rglob("*")}
