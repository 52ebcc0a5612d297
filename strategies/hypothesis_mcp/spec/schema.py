"""The schemas of every revision, vendored or read from a checkout of the specification."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path as FilePath
from typing import Any

import jsonschema_rs

from hypothesis_mcp.jsontext import Json, Path, get
from hypothesis_mcp.spec import errata
from hypothesis_mcp.spec.methods import METHODS, Sender
from hypothesis_mcp.spec.revisions import REVISIONS
from hypothesis_mcp.spec.shapes import Schema, Shapes, properties, required

_UNIONS: dict[Sender, tuple[str, ...]] = {
    "client": ("ClientRequest", "ClientNotification"),
    "server": ("ServerRequest", "ServerNotification"),
    "embedded": ("InputRequest",),
}
_ANY_OBJECT = {"type": "object"}


class SpecError(ValueError):
    """A specification directory cannot be read. The message names the file and the cause."""


@dataclass(frozen=True)
class Flaw:
    """One way in which a value breaks a schema."""

    path: Path
    keyword: str
    message: str


def flaws(validator: Any, value: Json) -> list[Flaw]:
    """What a jsonschema-rs validator holds against a value."""
    try:
        if validator.is_valid(value):
            return []
        return [flaw_of(error) for error in validator.iter_errors(value)]
    except UnicodeEncodeError:
        return flaws(validator, without_surrogates(value))


def flaw_of(error: Any) -> Flaw:
    """A jsonschema-rs error as a flaw. A missing member is named in the path."""
    missing = [error.kind.property] if error.kind.name == "required" else []
    return Flaw((*error.instance_path, *missing), error.kind.name, error.message[:200])


def without_surrogates(value: Json) -> Json:
    """The validator cannot hold a lone surrogate, and which character stands there is no matter."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


class RevisionSchema:
    """What one revision's schema says of each method's params and result."""

    def __init__(self, revision: str, defs: dict[str, Schema]) -> None:
        self.revision = revision
        self.defs = defs
        self.shapes = Shapes(defs)
        self._validators: dict[int, tuple[Schema, Any]] = {}
        self._messages: dict[str, dict[str, Any]] = {}
        self.senders: dict[str, tuple[Sender, ...]] = {}
        for sender, unions in _UNIONS.items():
            for arm in (arm for union in unions if union in defs for arm in self.shapes.arms(defs[union])):
                if isinstance(method := get(arm, "properties", "method", "const"), str):
                    self._messages[method] = arm
                    self.senders[method] = (*self.senders.get(method, ()), sender)

    def has(self, method: str, sender: Sender) -> bool:
        """Our own table decides, and the schema only for a revision that is newer than it."""
        if self.revision in REVISIONS:
            return method in METHODS and sender in METHODS[method].senders(self.revision)
        return sender in self.senders.get(method, ())

    def is_from_extension(self, method: Json) -> bool:
        """True for a method that the schema has only because an extension was added to it."""
        return False

    def params(self, method: str) -> Schema:
        return properties(self._messages.get(method, {})).get("params", _ANY_OBJECT)

    def needs_params(self, method: str) -> bool:
        return "params" in required(self._messages.get(method, {}))

    def result(self, method: str) -> Schema:
        name = METHODS[method].result if method in METHODS else None
        return self.defs.get(name or "Result", _ANY_OBJECT)

    def flaws(self, schema: Schema, value: Json) -> list[Flaw]:
        """Hold a value against one of this revision's schemas. Formats are only annotations."""
        if id(schema) not in self._validators:
            document = {"$defs": self.defs, "allOf": [schema]}
            validator = jsonschema_rs.Draft202012Validator(document, validate_formats=False, offline=True)
            self._validators[id(schema)] = (schema, validator)
        return flaws(self._validators[id(schema)][1], value)


class Spec:
    """The schemas to generate from and validate against: `Spec()`, or `Spec(checkout)` for official ones."""

    def __init__(self, directory: str | os.PathLike[str] | None = None) -> None:
        self.directory = None if directory is None else FilePath(directory).absolute()

    @cached_property
    def _files(self) -> dict[str, FilePath]:
        if self.directory is None:
            return {name: FilePath(__file__).parent / "schemas" / f"{name}.json" for name in REVISIONS}
        root = self.directory / "schema" if (self.directory / "schema").is_dir() else self.directory
        files = {path.parent.name: path for path in root.glob("*/schema.json")}
        if not files:
            raise SpecError(f"{self.directory} holds no schema/<revision>/schema.json")
        if "draft" in files and (version := _draft_version(files["draft"])) not in files:
            files[version] = files.pop("draft")
        return files

    @property
    def revisions(self) -> tuple[str, ...]:
        return tuple(sorted(self._files))

    def __getitem__(self, revision: str) -> RevisionSchema:
        if revision not in self._files:
            raise SpecError(f"unknown revision {revision!r}; known are {', '.join(self.revisions)}")
        return _load(revision, self._files[revision], self.directory is not None)


def _draft_version(schema: FilePath) -> str:
    """The name under which the draft goes on the wire."""
    source = schema.with_suffix(".ts")
    text = source.read_text(encoding="utf-8", errors="replace") if source.is_file() else ""
    found = re.search(r'LATEST_PROTOCOL_VERSION = "([^"]+)"', text)
    return found[1] if found else "draft"


@cache
def _load(revision: str, path: FilePath, official: bool) -> RevisionSchema:
    try:
        text = path.read_text(encoding="utf-8-sig").replace('"#/definitions/', '"#/$defs/')
        document = json.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise SpecError(f"{path}: {error}") from None
    defs = get(document, "$defs" if isinstance(get(document, "$defs"), dict) else "definitions")
    if not isinstance(defs, dict) or "ClientRequest" not in defs:
        raise SpecError(f"{path}: not an MCP schema, as it does not define ClientRequest")
    return RevisionSchema(revision, errata.correct(revision, defs) if official else defs)


VENDORED = Spec()
