"""Validate against the schemas that a target embeds in its tools, which may be anything at all.

A part that cannot be applied, such as a dangling reference, is left out and the rest is applied. A value
is never blamed for what is missing.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

import jsonschema_rs

from hypothesis_mcp.jsontext import Json, Path, encode, finite, get
from hypothesis_mcp.spec.schema import Flaw, flaw_of, flaws, without_surrogates
from hypothesis_mcp.spec.shapes import properties, required
from mcp_skew.model.profile import Profile
from mcp_skew.oracle.patterns import respelled
from mcp_skew.oracle.subschemas import References, Subschema, is_cheap_to_explain, subschemas

_DEFAULT_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_KNOWN_DIALECT = re.compile(r"https?://json-schema\.org/(draft-0[467]|draft/(2019-09|2020-12))/schema#?")
# Under these, leaving a constraint out can make a valid value invalid.
_NOT_MONOTONIC = {"not", "oneOf", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems"}
_COMPOUND = {*_NOT_MONOTONIC, "then", "else", "anyOf", "contains", "propertyNames"}
_ANYTHING = "x-anything"
_URI_CHARACTERS = "%/:?#@!$&'()*+,;="


class Gap(StrEnum):
    """Why a schema was not applied in full. Reports count skips by this text."""

    UNUSABLE = "the tool's schema is invalid, or in an unknown dialect"
    REFERENCE = "the tool's schema has a reference that cannot be followed"
    PATTERN = "the tool's schema has a pattern that the validator cannot read"
    COST = "the tool's schema is too costly to apply in full"


class Fit(NamedTuple):
    flaws: list[Flaw]
    gap: Gap | None = None
    """Why there may be more flaws than these, if there is a reason."""


@dataclass(frozen=True)
class _Compiled:
    schema: Subschema
    """Without the parts that cannot be applied."""
    validator: Any
    gap: Gap | None
    is_monotonic: bool = True


def _read(text: bytes) -> Json:
    """A schema from its cache key. A number such as 1e999 is `Infinity` there, which `decode` would refuse."""
    return finite(json.loads(text))


@lru_cache(maxsize=1024)
def _compiled(text: bytes) -> _Compiled:
    schema = _read(text)
    references, parts = References(schema), [one for _, one in subschemas(schema)]
    # Pointers lead through the names of patterns too, so references are settled before those are respelled.
    gaps = [gap for part in parts for gap in _settle_reference(part, references)]
    gaps += [gap for part in parts for gap in _settle_strings(part)]
    schema[_ANYTHING] = {}
    try:
        # Offline: a target must not make the harness fetch a $ref.
        validator = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):
        return _Compiled(schema, None, Gap.UNUSABLE)
    return _Compiled(schema, validator, next(iter(gaps), None), all(map(_NOT_MONOTONIC.isdisjoint, parts)))


def _settle_reference(part: Subschema, references: References) -> Iterator[Gap]:
    if not isinstance(reference := part.get("$ref"), str):
        return
    if references.is_dangling(reference) or references.is_external(reference):
        # It stays a reference, as before 2019-09 that makes a validator ignore its siblings.
        part["$ref"] = f"#/{_ANYTHING}"
        yield Gap.REFERENCE
    else:
        # Generators write the likes of `#/definitions/List<Item>`, which validators commonly accept.
        part["$ref"] = quote(reference, safe=_URI_CHARACTERS, errors="replace")


def _settle_strings(part: Subschema) -> Iterator[Gap]:
    # These are annotations, which the validator asserts under older drafts.
    part.pop("contentMediaType", None)
    part.pop("contentEncoding", None)
    if isinstance(pattern := part.get("pattern"), str):
        part["pattern"] = respelled(pattern)
        if part["pattern"] is None:
            del part["pattern"]
            yield Gap.PATTERN
    if isinstance(by_pattern := part.get("patternProperties"), dict):
        part["patternProperties"] = {respelled(pattern): one for pattern, one in by_pattern.items()}
        if None in part["patternProperties"]:
            del part["patternProperties"][None]
            part.pop("additionalProperties", None)
            yield Gap.PATTERN


def fit(schema: Subschema, value: Json) -> Fit:
    """The ways in which a value certainly breaks a schema."""
    compiled = _compiled(encode(schema))
    try:
        return _fit(compiled, value)
    except UnicodeEncodeError:
        return _fit(compiled, without_surrogates(value))


def _fit(compiled: _Compiled, value: Json) -> Fit:
    if compiled.validator is None or compiled.validator.is_valid(value):
        return Fit([], compiled.gap)
    is_exact = compiled.gap is None or compiled.is_monotonic
    if not is_cheap_to_explain(compiled.schema, value):
        return Fit([Flaw((), "schema", "it does not fit")] if is_exact else [], Gap.COST)
    errors = list(compiled.validator.iter_errors(value))
    decided = [error for error in errors if not _ran_out_of_steps(error)]
    certain = [one for one in decided if is_exact or _COMPOUND.isdisjoint(one.evaluation_path)]
    return Fit(list(map(flaw_of, certain)), Gap.COST if len(decided) < len(errors) else compiled.gap)


def _ran_out_of_steps(error: Any) -> bool:
    """True if the error is, or rests on, a pattern that the validator gave up matching."""
    inner = (one for arm in getattr(error.kind, "context", ()) for one in arm)
    gave_up = isinstance(error.kind, jsonschema_rs.ValidationErrorKind.BacktrackLimitExceeded)
    return gave_up or any(map(_ran_out_of_steps, inner))


def notes_on_output_schemas(profiles: Iterable[Profile]) -> list[str]:
    """Name the tools whose output schemas cannot be applied in full, with one note for each reason."""
    names: dict[Gap, set[str]] = {}
    for known in (one for profile in profiles for one in profile.by_revision.values()):
        for name, tool in known.catalog.tool_named.items():
            schema = get(tool, "outputSchema")
            if isinstance(schema, dict) and (gap := _compiled(encode(schema)).gap):
                names.setdefault(gap, set()).add(name)
    return [
        f"results not checked in full, as {gap}: {', '.join(sorted(names[gap]))}" for gap in sorted(names)
    ]


def declared_path(schema: Subschema, path: Path) -> Path:
    """A path into a value, with `*` for each member that the schema does not name, as those are data."""
    names = _member_names(encode(schema))
    return tuple(key if key in names else "*" for key in path)


@lru_cache(maxsize=1024)
def _member_names(text: bytes) -> frozenset[str]:
    return frozenset(
        name for _, one in subschemas(_read(text)) for name in (*properties(one), *required(one))
    )


@lru_cache(maxsize=1024)
def dangling_references(text: bytes) -> list[tuple[Path, str]]:
    """Each reference into a schema, given as JSON, that leads to nothing there, with where it stands."""
    references = References(schema := _read(text))
    return [
        (path, one["$ref"]) for path, one in subschemas(schema) if references.is_dangling(one.get("$ref"))
    ]


@lru_cache(maxsize=1024)
def dialect_flaws(text: bytes) -> list[Flaw] | None:
    """How a schema, given as JSON, breaks its meta-schema, formats aside. None if its dialect is unknown."""
    schema = _read(text)
    if not (known := _KNOWN_DIALECT.fullmatch(str(schema.get("$schema", _DEFAULT_DIALECT)))):
        return None
    return flaws(_meta_validator(known[1]), schema)


@cache
def _meta_validator(draft: str) -> Any:
    uri = f"{'http' if draft.startswith('draft-') else 'https'}://json-schema.org/{draft}/schema"
    return jsonschema_rs.validator_for({"$schema": uri, "$ref": uri}, validate_formats=False, offline=True)
