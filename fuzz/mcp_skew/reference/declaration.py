"""The reference's data, less the parts that one adapter could not declare on its release."""

import json
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Final

from hypothesis_mcp.jsontext import Json, Path, pointer

OMISSIONS_TOOL: Final = "omitted"
"""It answers with a JSON array of pointers into the data, each beginning with the name of its file."""

Items = dict[str, dict[str, Json]]
"""By name."""

_FILES = ("server", "tools", "resources", "templates", "prompts", "authorization")
_BY_LIST = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "templates",
}


@dataclass(frozen=True, eq=False)
class Declaration:
    """An item has the members of its listing, and others that say what it does."""

    server: dict[str, Json]
    tools: Items
    resources: Items
    templates: Items
    prompts: Items
    authorization: dict[str, Json] = field(default_factory=dict)

    def items_of(self, list_method: str) -> Items:
        found: Items = getattr(self, _BY_LIST[list_method])
        return found

    @property
    def reserved_tools(self) -> set[str]:
        """Those that only the harness's own cases call, as they measure the server or change it."""
        return {name for name, tool in self.tools.items() if tool.get("reserved")}


@cache
def _data() -> dict[str, Json]:
    folder = files("mcp_skew.adapters") / "reference"
    return {name: json.loads((folder / f"{name}.json").read_bytes()) for name in _FILES}


@lru_cache(maxsize=128)
def declaration(omitted: frozenset[str] = frozenset()) -> Declaration:
    def kept(value: Json, path: Path) -> Json:
        if not isinstance(value, dict | list):
            return value
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        left = {key: kept(one, (*path, key)) for key, one in pairs if pointer((*path, key)) not in omitted}
        return left if isinstance(value, dict) else list(left.values())

    return Declaration(**{name: {} for name in _FILES} | kept(_data(), ()))


def note_on(omitted: frozenset[str]) -> str | None:
    """What a reader of a report should know of the omissions."""
    whole = sorted(one for one in omitted if one.count("/") == 2 and not one.startswith("/server"))
    members = sum(not one.startswith(tuple(f"{item}/" for item in whole)) for one in omitted) - len(whole)
    counts = ((len(whole), "item"), (members, "member"))
    parts = [f"{number} {word}{'s' * (number != 1)}" for number, word in counts if number]
    return (
        f"not verified, as its API cannot declare them: {' and '.join(parts)} of the reference"
        if parts
        else None
    )
