"""Run `mcp-skew diff` on a workspace and its base commit. action.yml passes its inputs as SKEW_ variables."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp_skew.report.text import defused, inert

REPORTS = {"markdown": ".md", "sarif": ".sarif", "json": ".json", "junit": ".xml", "html": ".html"}
UNUSABLE = 2
# GitHub drops a step's summary that is larger.
MAX_SUMMARY_BYTES = 1024 * 1024


class ActionError(Exception):
    """The comparison cannot be made. The message says why."""


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="mcp-skew-reports-", dir=os.environ["RUNNER_TEMP"]))
    reports = {name: folder / f"mcp-skew{suffix}" for name, suffix in REPORTS.items()}
    try:
        status = compare(list(reports.values()))
        summary = summary_of(reports["markdown"], status)
    except (ActionError, OSError) as error:
        cause = inert(str(error))
        print(defused(f"mcp-skew could not compare: {cause}"), file=sys.stderr)
        status, summary = UNUSABLE, f"mcp-skew could not compare:\n\n    {cause}\n"
    written = {name: path for name, path in reports.items() if path.exists()}
    append("GITHUB_STEP_SUMMARY", summary)
    append(
        "GITHUB_OUTPUT",
        "".join(f"{name}={value}\n" for name, value in ({"status": status} | written).items()),
    )
    return status


def setting(name: str) -> str:
    return os.environ.get(f"SKEW_{name}", "").strip()


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def summary_of(markdown: Path, status: int) -> str:
    if not markdown.exists():
        return f"mcp-skew ended with status {status} and wrote no report. The log says why.\n"
    if markdown.stat().st_size > MAX_SUMMARY_BYTES:
        return f"mcp-skew ended with status {status}. Its report is too long for a job summary.\n"
    return markdown.read_text(encoding="utf-8")


def compare(reports: list[Path]) -> int:
    workspace = Path(os.environ["GITHUB_WORKSPACE"]).resolve()
    head = (workspace / setting("PATH")).resolve()
    if not head.is_dir() or not head.is_relative_to(workspace):
        raise ActionError(f"the input `path`, {setting('PATH')!r}, is not a folder of the workspace")
    options = options_for(reports)
    if (top := git(head, "rev-parse", "--show-toplevel")).returncode:
        raise ActionError(
            f"{head} is not in a git repository; run actions/checkout first. {top.stderr.strip()}"
        )
    repository = Path(top.stdout.removesuffix("\n"))
    commit = base_commit(repository)
    with checked_out(repository, commit, workspace.parent) as tree:
        base = tree / head.relative_to(repository)
        if not base.is_dir():
            raise ActionError(f"the base commit {commit[:12]} has no folder {setting('PATH')!r}")
        set_up(base, "the base")
        set_up(head, "the workspace")
        status = subprocess.run(["mcp-skew", "diff", *targets(base, head), *options], cwd=head).returncode
    # It is negative after a signal.
    return status if status >= 0 else UNUSABLE


def options_for(reports: list[Path]) -> list[str]:
    options = ["--fail-on", setting("FAIL_ON") or "breaking"]
    options += ["--baseline", setting("BASELINE")] if setting("BASELINE") else []
    options += [word for path in reports for word in ("--report", str(path))]
    try:
        return options + shlex.split(setting("ARGS"))
    except ValueError as error:
        raise ActionError(f"the input `args` cannot be split into words: {str(error).lower()}") from None


def targets(base: Path, head: Path) -> list[str]:
    """The old target and the new one, for a command that runs in `head`."""
    if cmd := setting("CMD"):
        return ["--cmd", f"env -C {shlex.quote(str(base))} {cmd}", "--cmd", cmd]
    return [str(base), str(head)]


def set_up(tree: Path, name: str) -> None:
    if script := setting("SETUP"):
        done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=tree)
        if done.returncode:
            raise ActionError(f"the input `setup` ended with status {done.returncode} in {name}")


def git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    command = ["git", *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, errors="replace")


def base_commit(repository: Path) -> str:
    """The id of the commit to compare with, which is fetched if the checkout lacks it."""
    name = setting("BASE") or merged_into(repository) or setting("EVENT_BASE")
    # The first push of a branch has only zeros for what came before it.
    if not name.strip("0"):
        raise ActionError("this event has no base commit; name one with the input `base`")
    if commit := resolved(repository, name):
        return commit
    # A depth would cut off the history of a full clone.
    depth = ["--depth=1"] * (git(repository, "rev-parse", "--is-shallow-repository").stdout.strip() == "true")
    fetch = git(repository, "fetch", "--quiet", "--no-tags", *depth, "--", "origin", name)
    if fetch.returncode or not (commit := resolved(repository, "FETCH_HEAD")):
        raise ActionError(
            f"the base {name!r} is not in the checkout and could not be fetched; check the name, "
            f"or give actions/checkout `fetch-depth: 0`. {fetch.stderr.strip()}"
        )
    return commit


def merged_into(repository: Path) -> str:
    """If the workspace is the trial merge of a pull request, the commit that it was merged into.

    The event may name an older one, and what has landed since would then be blamed on the pull request.
    """
    # The commit's own text, since a shallow checkout hides its parents from other commands.
    header = git(repository, "cat-file", "commit", "HEAD").stdout.partition("\n\n")[0]
    parents = [line.removeprefix("parent ") for line in header.splitlines() if line.startswith("parent ")]
    return parents[0] if parents[1:] == [setting("EVENT_HEAD")] else ""


def resolved(repository: Path, name: str) -> str:
    done = git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return "" if done.returncode else done.stdout.strip()


@contextmanager
def checked_out(repository: Path, commit: str, parent: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="base-", dir=parent, ignore_cleanup_errors=True) as tree:
        if (done := git(repository, "worktree", "add", "--quiet", "--detach", tree, commit)).returncode:
            raise ActionError(
                f"the base commit {commit[:12]} could not be checked out: {done.stderr.strip()}"
            )
        try:
            yield Path(tree)
        finally:
            git(repository, "worktree", "remove", "--force", tree)


if __name__ == "__main__":
    sys.exit(main())
