"""A two-package workspace with its own build backend, so that only the fake index is needed."""

import shutil
import subprocess

import pytest

from mcp_skew.targets import TargetError
from targets.building import build, pins_of, python_of
from targets.repositories import commit_files, git

pytestmark = pytest.mark.live

BACKEND = """
import os, tomllib, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    stem = project["name"].replace("-", "_") + "-" + project["version"]
    lines = ["Metadata-Version: 2.1", "Name: " + project["name"], "Version: " + project["version"]]
    lines += ["Requires-Dist: " + each for each in project["dependencies"]]
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(stem + ".pth", os.getcwd())
        wheel.writestr(stem + ".dist-info/METADATA", "\\n".join(lines))
        wheel.writestr(stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(stem + ".dist-info/RECORD", "")
    return f"{stem}-py3-none-any.whl"
"""
PROJECT = """
project = {{name = "{}", version = "3.0", dependencies = {}}}
build-system = {{requires = [], build-backend = "backend", backend-path = ["."]}}
"""
WORKSPACE = 'tool.uv = {workspace.members = ["types"], sources.mcp-types.workspace = true}'


@pytest.fixture
def tree(tmp_path, index):
    tree = tmp_path / "an sdk"
    (tree / "types").mkdir(parents=True)
    (tree / "pyproject.toml").write_text(PROJECT.format("mcp", ["dep", "mcp-types"]) + WORKSPACE)
    (tree / "types/pyproject.toml").write_text(PROJECT.format("mcp-types", []))
    for folder in (tree, tree / "types"):
        (folder / "backend.py").write_text(BACKEND)
    (tree / "types/mcp_types.py").write_text("VALUE = 1")
    return tree


def commit(tree, value):
    commit_files(tree, "Change the value", {"types/mcp_types.py": f"VALUE = {value}"})
    return git(tree, "rev-parse", "HEAD")


def value(prepared):
    code = "import mcp_types; print(mcp_types.VALUE)"
    return int(subprocess.check_output([python_of(prepared), "-c", code], env=dict(prepared.launch().env)))


def test_edits_to_a_workspace_member_take_effect(tree):
    prepared = build(tree)
    assert (prepared.name, prepared.sdk.is_release, prepared.sdk.version) == (str(tree), False, "3.0")
    assert value(prepared) == 1
    assert "no commit or release date" in prepared.notes[0]
    (tree / "types/mcp_types.py").write_text("VALUE = 2")
    assert build(tree) == prepared
    assert value(prepared) == 2
    (tree / "types/pyproject.toml").write_text(PROJECT.format("mcp-types", ["dep<2"]))
    assert "dep==1.0" in pins_of(build(tree))


def test_a_checkout_builds_offline_from_uvs_cache(tree, monkeypatch):
    build(tree)
    commit(tree, 2)
    monkeypatch.setenv("UV_OFFLINE", "1")
    (tree / "pyproject.toml").write_text(PROJECT.format("mcp", ["mcp-types"]) + WORKSPACE)
    assert value(build(tree)) == 2


def test_a_git_target_follows_its_ref_and_is_cached_by_commit(tree):
    url = f"git+{tree.as_uri()}"
    first = commit(tree, 1)
    git(tree, "tag", "-am", "One", "v1")
    old = build(f"{url}@main")
    assert (old.name, old.sdk.is_release, old.notes, value(old)) == (f"{url}@main", False, (), 1)
    assert "dep==1.0" in pins_of(old)
    git(tree, "update-ref", "refs/pull/1/head", first)
    commit(tree, 2)
    assert value(build(f"{url}@main")) == value(build(url)) == 2
    for ref in ("v1", first, first[:8], "refs/pull/1/head"):
        assert build(f"{url}@{ref}").sdk == old.sdk
    with pytest.raises(TargetError, match="no branch, tag or commit 'absent'"):
        build(f"{url}@absent")

    shutil.rmtree(tree)
    assert "last commit seen for main" in build(f"{url}@main").notes[0]
    shutil.rmtree(old.sdk.path)
    rebuilt = build(f"{url}@{first}")
    assert (rebuilt.notes, value(rebuilt)) == ((), 1)


def test_git_credentials_reach_neither_errors_nor_the_cache(index, cache):
    index.status = 404
    with pytest.raises(TargetError, match="git fetch failed") as raised:
        build(f"git+http://me:s3cret@127.0.0.1:{index.server_port}/simple/sdk@main")
    assert "s3cret" not in str(raised.value)
    assert not any(b"s3cret" in file.read_bytes() for file in cache.rglob("*") if file.is_file())


def test_a_git_target_works_under_strict_settings_of_git(tree, monkeypatch):
    commit(tree, 7)
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "safe.bareRepository")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "explicit")
    prepared = build(f"git+{tree.as_uri()}@main")
    assert (value(prepared), prepared.notes) == (7, ())


def test_a_package_json_beside_the_python_sdk_is_ignored(tree):
    (tree / "package.json").write_text('{"name": "docs"}')
    assert build(tree).sdk.package == "mcp"


def test_a_commit_is_checked_out_again_if_its_mirror_was_deleted(tree, cache):
    commit(tree, 3)
    first = build(f"git+{tree.as_uri()}")
    shutil.rmtree(cache / "git")
    assert build(f"git+{tree.as_uri()}") == first
