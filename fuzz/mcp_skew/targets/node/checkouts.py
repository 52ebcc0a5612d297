"""Build a copy of a JavaScript source tree in the cache, with the tree's own package manager and script.

Dependencies are installed once for each lock file, in an environment of their own. A build gets them as hard
links, so the relative links between the members of a workspace lead to its own sources.
"""

import json
import os
import re
import shutil
from pathlib import Path, PurePath

from mcp_skew.targets import cache
from mcp_skew.targets.cache import Environment
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.node.programs import program, run_npm, run_tool
from mcp_skew.targets.node.projects import PROJECTS, start_project, write_pins
from mcp_skew.targets.node.workspace import PNPM_WORKSPACE, PREFIX, ROOT, Workspace

_NPM_INSTALL = ("install", "--ignore-scripts", "--no-audit", "--no-fund", "--bin-links", "--include=dev")
# A lock file is followed as far as it fits package.json, which a commit may have changed alone.
_PNPM_INSTALL = ("install", "--ignore-scripts", "--no-frozen-lockfile", "--prod=false")
_PNPM_VERSION = re.compile(r"pnpm@(\d+\.\d+\.\d+(?:-[\w.]+)?)(?:\+.*)?", re.ASCII)
# The members of a package.json that decide what is installed.
_INSTALL_KEYS = re.compile(r"name|.*[dD]ependencies(Meta)?|overrides|resolutions|pnpm|packageManager")
_UNLOCKED = "it has no lock file, so the newest dependencies are used"


def build(workspace: Workspace, *, shown: str, latest_deps: bool) -> Environment:
    program("node", doing=f"build {shown}")
    recipe = workspace.sources.digest(), workspace.sdks[0].build_scripts, cache.dependencies(latest_deps)
    path = cache.location("node-checkout", *recipe)

    def built() -> Environment:
        dependencies, copy = _dependencies(workspace, shown, latest_deps), path / "source"
        workspace.sources.write_to(copy)
        for folder in workspace.manifests:
            if (modules := dependencies.path / folder / "node_modules").is_dir():
                shutil.copytree(modules, copy / folder / modules.name, symlinks=True, copy_function=os.link)
        _compile(workspace, copy, doing=f"build {shown}")
        _expose(workspace, copy, path)
        version = workspace.manifests[next(iter(_members(workspace).values()))].get("version")
        return Environment(path, str(version or "0.0.0"), dependencies.notes)

    return PROJECTS.ensure(path, built)


def _companions(workspace: Workspace) -> list[str]:
    return [one.rpartition("@")[0] or one for sdk in workspace.sdks for one in sdk.companions]


def _members(workspace: Workspace) -> dict[str, PurePath]:
    """The folder of each package in the tree that an adapter imports, the SDKs first."""
    names = [*(sdk.name.removeprefix(PREFIX) for sdk in workspace.sdks), *_companions(workspace)]
    return {name: folder for name in names if (folder := workspace.folder_of(name)) is not None}


def _dependencies(workspace: Workspace, shown: str, latest_deps: bool) -> Environment:
    doing, contents = f"install the dependencies of {shown}", workspace.sources.contents
    lock = PurePath("pnpm-lock.yaml" if workspace.uses_pnpm else "package-lock.json")
    files = [lock, PNPM_WORKSPACE, *sorted(name for name in contents if name.suffix == ".patch")]
    wanted = [
        (str(folder), {key: value for key, value in manifest.items() if _INSTALL_KEYS.fullmatch(key)})
        for folder, manifest in workspace.manifests.items()
    ]
    recipe = list(map(contents.get, files)), wanted, cache.dependencies(latest_deps)
    path = cache.location("node-dependencies", *recipe)

    def installed() -> Environment:
        workspace.sources.write_to(path)
        if latest_deps:
            (path / lock).unlink(missing_ok=True)
        if workspace.uses_pnpm:
            _run_pnpm(workspace, path, *_PNPM_INSTALL, f"--store-dir={cache.root() / 'pnpm'}", doing=doing)
        else:
            run_npm(*_NPM_INSTALL, "--package-lock", doing=doing, cwd=path)
        (path / "node_modules").mkdir(exist_ok=True)
        write_pins(path, {})  # Each build lists those that it runs on.
        return Environment(path, "", () if latest_deps or lock in contents else (_UNLOCKED,))

    return PROJECTS.ensure(path, installed)


def _run_pnpm(workspace: Workspace, folder: Path, *arguments: str, doing: str) -> None:
    """Run the pnpm that the tree names, on our packages and the members that they depend on."""
    if not (named := _PNPM_VERSION.fullmatch(str(workspace.manifests[ROOT].get("packageManager")))):
        raise TargetError(f'could not {doing}: its package.json needs "packageManager": "pnpm@VERSION"')
    path = cache.location(f"pnpm-{named[1]}")

    def installed() -> Environment:
        start_project(path)
        run_npm(*_NPM_INSTALL, f"pnpm@{named[1]}", doing=f"install pnpm {named[1]}", cwd=path)
        write_pins(path, {"pnpm": named[1]})
        return Environment(path, named[1], ())

    programs = PROJECTS.ensure(path, installed).path / "node_modules" / ".bin"
    # Later versions would install again before a script, on finding node_modules in another place.
    settings = ["--config.verify-deps-before-run=false", "--config.update-notifier=false"]
    filters = [f"--filter={name}..." for name in _members(workspace)]
    env = {"PATH": os.pathsep.join([str(programs), *os.get_exec_path()])}  # A script may call pnpm too.
    run_tool([str(programs / "pnpm"), *settings, *filters, *arguments], doing=doing, cwd=folder, env=env)


def _compile(workspace: Workspace, copy: Path, *, doing: str) -> None:
    scripts = workspace.manifests[next(iter(_members(workspace).values()))].get("scripts", {})
    wanted = workspace.sdks[0].build_scripts
    if (script := next((name for name in wanted if name in scripts), None)) is None:
        raise TargetError(f"could not {doing}: its package.json has no script named {' or '.join(wanted)}")
    if workspace.uses_pnpm:
        _run_pnpm(workspace, copy, "run", script, doing=doing)
    else:
        argv = [program("npm", doing=doing), "run", "--silent", "--no-update-notifier", script]
        run_tool(argv, doing=doing, cwd=copy, env={})


def _expose(workspace: Workspace, copy: Path, path: Path) -> None:
    """Make `path` look as it would for a release. Other companions are the very copies that the SDK imports."""
    members = {name: copy / folder for name, folder in _members(workspace).items()}
    dependencies = {
        name: found
        for folder in reversed(_members(workspace).values())
        for name in (*workspace.manifests[folder].get("dependencies", ()), *_companions(workspace))
        if workspace.folder_of(name) is None and (found := copy / folder / "node_modules" / name).is_dir()
    }
    start_project(path)
    companions = {name: dependencies[name] for name in _companions(workspace) if name in dependencies}
    for name, folder in (members | companions).items():
        (link := path / "node_modules" / name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
    write_pins(path, {name: _version(folder) for name, folder in dependencies.items()})


def _version(folder: Path) -> object:
    return json.loads((folder / "package.json").read_bytes()).get("version")
