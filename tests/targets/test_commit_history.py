import pytest

from mcp_skew.targets import TargetError, parse_target
from mcp_skew.targets.history import read_history
from targets.repositories import commit_files, git, snapshot

pytestmark = pytest.mark.live


@pytest.fixture
def tree(tmp_path, cache):
    """A - B - C - M - D, where M merges S and T, which branch off A. U branches off A too."""
    tree = tmp_path / "an @sdk"
    for branch, subjects in (("main", "ABC"), ("other", "U"), ("side", "ST")):
        if branch != "main":
            git(tree, "switch", "-qc", branch, "A")
        for subject in subjects:
            commit_files(tree, subject)
            git(tree, "tag", subject)
    git(tree, "switch", "-q", "main")
    git(tree, "merge", "-qm", "M", "side")
    commit_files(tree, "D")
    return tree


def subjects(location, commits):
    return "".join(change.subject for change in read_history(str(location), commits).changes)


def test_first_parents_are_followed_in_a_path_a_git_folder_and_a_url(tree):
    before = snapshot(tree)
    for location in (tree, tree / ".git", f"git+{tree.as_uri()}"):
        assert subjects(location, "A..main") == "ABCMD"
        assert subjects(location, "HEAD~2..") == "CMD"
        assert subjects(location, "S..main") == "SMD"
    assert snapshot(tree) == before


def test_a_change_is_named_as_git_names_it_and_is_a_target(tree):
    change = read_history(str(tree), "A..B").changes[-1]
    assert change.short_id == git(tree, "rev-parse", "--short", "B")
    assert parse_target(change.target).ref == git(tree, "rev-parse", "B")


def test_a_commit_on_no_branch_is_reached(tree):
    git(tree, "switch", "-q", "--detach")
    commit_files(tree, "E")
    assert subjects(tree, "main..HEAD") == "DE"


@pytest.mark.parametrize(
    ("commits", "cause"),
    [
        *((text, r"takes OLD\.\.NEW") for text in ("A", "..B", "A...B", "A..B..C")),
        ("A..--all", "not the name of"),
        ("A..absent", "no branch, tag or commit 'absent'"),
        ("B..B", "same commit"),
        ("C..A", r"use --commits A\.\.C"),
        ("U..main", "not an ancestor of main.*git merge-base U main"),
    ],
)
def test_a_bad_range_is_refused_with_its_cause(tree, commits, cause):
    with pytest.raises(TargetError, match=cause):
        read_history(str(tree), commits)


def test_a_bad_repository_is_refused_with_its_cause(tree, tmp_path):
    for location, cause in (
        ("mcp>=1.9", "needs the path of a repository"),
        (str(tmp_path), "not the root of a git repository"),
        (f"git+{tree.as_uri()}@main", "without @main"),
        (f"git+{tmp_path.as_uri()}/absent", "git fetch failed"),
    ):
        with pytest.raises(TargetError, match=cause):
            read_history(location, "A..B")


@pytest.mark.parametrize("form", ["{}", "git+file://{}"])
def test_a_shallow_clone_serves_what_it_has_and_says_how_to_get_the_rest(tree, tmp_path, form):
    git(tmp_path, "clone", "-q", "--depth=2", tree.as_uri(), "shallow")
    location = form.format(tmp_path / "shallow")
    assert subjects(location, "HEAD~1..HEAD") == "MD"
    with pytest.raises(TargetError, match=r"shallow clone.*--unshallow"):
        read_history(location, "HEAD~3..HEAD")
    git(tmp_path / "shallow", "fetch", "-q", "--unshallow", "--tags")
    assert subjects(location, "HEAD~3..HEAD") == "BCMD"
