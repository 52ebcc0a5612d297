"""The files of a checkout, for an ecosystem that builds a copy and so leaves the user's tree alone."""

import hashlib
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from mcp_skew.targets import cache, git
from mcp_skew.targets.errors import TargetError

MOST_FILES = 50_000
MOST_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Sources:
    """Read once, so that an edit during a build cannot end up under the digest of what was there before."""

    contents: dict[PurePath, bytes]
    """By path from the root of the tree."""
    executable: frozenset[PurePath]

    def digest(self) -> str:
        hashes = [(str(name), hashlib.sha256(content).digest()) for name, content in self.contents.items()]
        return cache.digest(sorted(hashes), sorted(map(str, self.executable)))

    def write_to(self, folder: Path) -> None:
        for name, content in self.contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755 if name in self.executable else 0o644)


def read_sources(tree: Path, left_out: Collection[str], *, shown: str) -> Sources:
    """Every file but those that git ignores, and those at or under a name in `left_out`.

    A link to a file is read as that file, and a link to a folder is left out: a build must not write through it.
    """
    contents, size, own_cache = dict[PurePath, bytes](), 0, cache.root().resolve()
    # A project may keep the cache in its own folder, as CI systems ask for.
    holds_cache = own_cache.is_relative_to(tree)
    try:
        for name in map(PurePath, git.visible_files(tree) if git.head(tree) else _walk(tree, left_out)):
            file = tree / name
            is_left_out = any(part in left_out for part in name.parts)
            if is_left_out or (holds_cache and file.is_relative_to(own_cache)) or not file.is_file():
                continue
            size += file.stat().st_size
            if size > MOST_BYTES or len(contents) >= MOST_FILES:
                limit = f"{MOST_FILES:,} files or {MOST_BYTES // 2**20} MiB"
                raise TargetError(
                    f"{shown} has more than {limit} of sources; have git ignore what is not one"
                )
            contents[name] = file.read_bytes()
    except OSError as error:
        raise TargetError(f"could not read {shown}: {error}") from None
    return Sources(contents, frozenset(name for name in contents if os.access(tree / name, os.X_OK)))


def _walk(tree: Path, left_out: Collection[str]) -> Iterator[str]:
    for folder, folders, files in os.walk(tree):
        folders[:] = [name for name in folders if name not in (*left_out, ".git")]
        yield from (os.path.relpath(os.path.join(folder, name), tree) for name in files if name != ".git")
