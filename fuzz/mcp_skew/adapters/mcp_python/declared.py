"""Read the reference's data in ../reference, and keep a list of the parts that this release cannot declare.

The harness asks for that list, and verifies all the rest.
"""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1] / "reference"

OMITTED: set[str] = set()
"""JSON pointers into the data, each beginning with the name of its file."""


def takes(function: Callable[..., Any], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


@dataclass(frozen=True)
class Part:
    """A value in the data, which knows where it is."""

    value: Any
    pointer: str

    @classmethod
    def read(cls, name: str) -> "Part":
        return cls(json.loads((FOLDER / f"{name}.json").read_bytes()), f"/{name}")

    @property
    def name(self) -> str:
        return self.pointer.rpartition("/")[2]

    def __getitem__(self, key: str | int) -> "Part":
        return Part(self.value[key], f"{self.pointer}/{key}")

    def __contains__(self, key: str) -> bool:
        return key in self.value

    def parts(self) -> list["Part"]:
        return [self[key] for key in (self.value if isinstance(self.value, dict) else range(len(self.value)))]

    def omit(self, *members: str) -> None:
        """Leave out those of these members that it has; with none named, all of it."""
        OMITTED.update(
            [self[name].pointer for name in members if name in self] if members else [self.pointer]
        )

    def options(self, function: Callable[..., Any], *members: str, **renamed: str) -> dict[str, Any]:
        """The members that a function has parameters for, by their names in snake case. The rest are omitted."""
        parameters = {name: re.sub("([A-Z])", r"_\1", name).lower().lstrip("_") for name in members} | renamed
        present = {name: parameter for name, parameter in parameters.items() if name in self}
        OMITTED.update(self[name].pointer for name, one in present.items() if not takes(function, one))
        return {one: self.value[name] for name, one in present.items() if takes(function, one)}


SERVER, TOOLS, RESOURCES, TEMPLATES, PROMPTS = map(
    Part.read, ("server", "tools", "resources", "templates", "prompts")
)

# These SDKs work out `listChanged` themselves.
SERVER.omit("fixedLists")
