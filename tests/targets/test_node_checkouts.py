"""Stand-ins for both layouts of the TypeScript SDK, whose build copies one file. npm and pnpm are real."""

import json
import subprocess

import pytest

from mcp_skew.model.variant import Role
from mcp_skew.targets import Script, TargetError, parse_target, prepare, sources
from targets.building import build, pins_of
from targets.repositories import commit_files, git, snapshot, write

SCOPE = "@modelcontextprotocol"
COPY = "mkdir -p dist && cp index.js dist/"


def manifest(name, **members):
    common = {"version": "1.2.3", "type": "module", "exports": "./dist/index.js", "scripts": {"build": COPY}}
    return json.dumps({"name": f"{SCOPE}/{name}", **common, **members})


def single(value=1, **members):
    scripts = {"build:esm": COPY, "build": "exit 1", "prepare": "exit 1"}
    return {
        "package.json": manifest("sdk", **{"scripts": scripts, **members}),
        "index.js": f"export default {value};",
        ".gitignore": "*.log\n",
    }


def monorepo(value=1):
    core = {"dependencies": {f"{SCOPE}/core": "workspace:*", "zod": "4.1.12"}}
    files = {
        "package.json": manifest("sdk", packageManager="pnpm@10.26.1", scripts={}),
        "pnpm-workspace.yaml": "packages:\n  - packages/**\n",
        "packages/core/package.json": manifest("core"),
        "packages/core/index.js": f"export default {value};",
        "packages/unused/package.json": manifest("unused", scripts={"build": "exit 1"}),
        "fixtures/package.json": "not JSON",
    }
    for folder in ("server", "client", "middleware/node"):
        files[f"packages/{folder}/package.json"] = manifest(folder.split("/")[-1], **core)
        files[f"packages/{folder}/index.js"] = f'export {{ default }} from "{SCOPE}/core";'
    return files


def imported(prepared, name, member="default"):
    """What an adapter gets when it imports a package."""
    code = f'import load from "./import.mjs"; console.log(String((await load("{name}")).{member}))'
    argv = ["node", "--input-type=module", "-e", code]
    return subprocess.check_output(argv, cwd=prepared.launch().cwd, text=True).strip()


def installs(cache):
    return len(list(cache.glob("envs/node-dependencies-*/")))


@pytest.fixture
def tree(node, cache, tmp_path):
    return tmp_path / "an sdk"


@pytest.mark.sdk
def test_one_package_is_built_as_a_copy_that_follows_edits(tree, cache):
    commit_files(tree, "Begin", single(dependencies={"zod": "3.25.76"}))
    before = snapshot(tree)
    first = build(tree)
    assert snapshot(tree) == before
    assert (first.sdk.package, first.sdk.version, first.sdk.is_release) == (
        f"npm:{SCOPE}/sdk",
        "1.2.3",
        False,
    )
    assert (imported(first, f"{SCOPE}/sdk"), imported(first, "zod", "ZodString.name")) == ("1", "ZodString")
    assert (pins_of(first), first.notes) == (
        ["zod@3.25.76"],
        ("it has no lock file, so the newest dependencies are used",),
    )

    write(tree, {"run.log": "", "dist/index.js": "", "node_modules/a/b.js": "", ".npmrc": ""})
    assert build(tree) == first
    write(tree, {"index.js": "export default 2;"})
    assert (imported(build(tree), f"{SCOPE}/sdk"), imported(first, f"{SCOPE}/sdk")) == ("2", "1")
    assert build(f"git+{tree.as_uri()}@main").sdk.path == first.sdk.path
    assert installs(cache) == 1


@pytest.mark.sdk
def test_the_lock_file_decides_the_dependencies_unless_the_latest_are_asked_for(tree):
    root = {"dependencies": {"zod": "~3.24.1"}}
    lock = {"lockfileVersion": 3, "packages": {"": root, "node_modules/zod": {"version": "3.24.1"}}}
    write(tree, single(**root) | {"package-lock.json": json.dumps(lock)})
    assert (pins_of(build(tree)), build(tree).notes) == (["zod@3.24.1"], ())
    assert pins_of(build(tree, latest_deps=True)) == ["zod@3.24.4"]


@pytest.mark.sdk
def test_a_monorepo_has_both_roles_and_each_build_has_its_own_members(tree, cache):
    write(tree, monorepo())
    first = build(tree)
    assert (first.sdk.family, first.sdk.package) == ("typescript", f"npm:{SCOPE}/server")
    assert {role for role, _, _ in first.launches} == set(Role)
    assert imported(first, "zod", "core.version.major") == "4"
    write(tree, monorepo(2))
    second = build(tree)
    for name in ("server", "client", "node"):
        assert [imported(one, f"{SCOPE}/{name}") for one in (first, second)] == ["1", "2"]
    assert installs(cache) == 1


@pytest.mark.live
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (single(scripts={"build": "echo error TS2304; exit 2"}), "could not build .*error TS2304"),
        (single(scripts={}), "no script named build:esm or build"),
        (monorepo() | {"package.json": manifest("sdk")}, "needs .*pnpm@VERSION"),
    ],
)
def test_a_tree_that_does_not_build_says_why(tree, files, cause):
    write(tree, files)
    with pytest.raises(TargetError, match=cause):
        build(tree)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"name": "my-server"}', f"not an SDK checkout.*{SCOPE}/sdk"),
        ("{", "could not read the package.json"),
        ("[]", "not a JSON object"),
        ("[" * 100_000, "could not read the package.json"),
        (manifest("sdk", scripts=[]), "scripts are not"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, text, cause):
    write(tmp_path, {"package.json": text})
    with pytest.raises(TargetError, match=cause):
        parse_target(str(tmp_path))


def test_a_python_script_is_refused_before_any_build(tmp_path):
    write(tmp_path, single())
    with pytest.raises(TargetError, match="--server takes a Python script"):
        prepare(Script(parse_target(str(tmp_path)), "server.py"))


def test_sources_have_a_limit(tmp_path, monkeypatch):
    write(tmp_path, single())
    monkeypatch.setattr(sources, "MOST_FILES", 2)
    with pytest.raises(TargetError, match="more than 2 files"):
        parse_target(str(tmp_path))


@pytest.mark.live
def test_sources_leave_out_the_cache_deleted_files_and_links_to_folders(tmp_path, cache):
    commit_files(tmp_path, "Begin", {"src/kept": "", "gone": ""})
    git(tmp_path, "mv", "src/kept", "src/moved")
    (tmp_path / "gone").unlink()
    (tmp_path / "link").symlink_to("src")
    write(tmp_path, {"new": "", f"{cache.name}/envs/a": ""})
    assert sorted(map(str, sources.read_sources(tmp_path, (), shown="").contents)) == ["new", "src/moved"]
