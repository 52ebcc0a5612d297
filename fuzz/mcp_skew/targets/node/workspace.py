"""Read a JavaScript source tree: one package under npm, or several under pnpm."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.families import Package, packages
from mcp_skew.targets.sources import Sources, read_sources

PREFIX = "npm:"
ROOT = PurePath()
PNPM_WORKSPACE = PurePath("pnpm-workspace.yaml")
# What a build makes, and the project's own settings, which may hold a token and must not shape a shared cache.
_LEFT_OUT = ("node_modules", "dist", ".npmrc")

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Workspace:
    sources: Sources
    manifests: dict[PurePath, Manifest]
    """By folder, the root first."""

    @property
    def uses_pnpm(self) -> bool:
        return PNPM_WORKSPACE in self.sources.contents

    def folder_of(self, name: str) -> PurePath | None:
        folders = (folder for folder, manifest in self.manifests.items() if manifest.get("name") == name)
        return next(folders, None)

    @property
    def sdks(self) -> list[Package]:
        """The root of a monorepo may bear an SDK's name too, so it counts only if no member does."""
        known = (one for one in packages().values() if one.name.startswith(PREFIX))
        found = [(one, self.folder_of(one.name.removeprefix(PREFIX))) for one in known]
        members = [one for one, folder in found if folder not in (None, ROOT)]
        return members or [one for one, folder in found if folder == ROOT]


def read(tree: Path, *, shown: str) -> Workspace:
    """Raises TargetError unless the tree holds an SDK."""
    sources = read_sources(tree, _LEFT_OUT, shown=shown)
    files = [ROOT / "package.json"]
    if PNPM_WORKSPACE in sources.contents:
        members = (name for name in sources.contents if name.name == "package.json" and name.parent != ROOT)
        files += sorted(members, key=lambda name: (len(name.parts), name))
    manifests = {}
    for file in files:
        try:
            manifests[file.parent] = _manifest(sources.contents.get(file, b""))
        except (ValueError, RecursionError) as error:
            # One that is deeper in the tree may be a test's fixture. If it is a member, pnpm will complain.
            if file.parent == ROOT:
                raise TargetError(f"could not read the package.json of {shown}: {error}") from None
    workspace = Workspace(sources, manifests)
    if not workspace.sdks:
        known = ", ".join(name.removeprefix(PREFIX) for name in packages() if name.startswith(PREFIX))
        raise TargetError(f"{shown} is not an SDK checkout: no package.json of it names one of {known}")
    return workspace


def _manifest(content: bytes) -> Manifest:
    if not isinstance(manifest := json.loads(content), dict):
        raise ValueError("it is not a JSON object")
    for key in ("scripts", "dependencies", "peerDependencies"):
        if not isinstance(manifest.get(key, {}), dict):
            raise ValueError(f"its {key} are not a JSON object")
    return manifest
