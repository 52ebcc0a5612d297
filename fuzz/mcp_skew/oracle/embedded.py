"""Validate against the schemas that a target embeds in its tools, which may be anything at all."""

from functools import lru_cache
from typing import Any

import jsonschema_rs

from hypothesis_mcp.jsontext import Json, decode, encode
from hypothesis_mcp.spec import Flaw, flaws
from hypothesis_mcp.values import Schema


@lru_cache(maxsize=512)
def _validator(text: bytes) -> Any:
    try:
        # Offline: a target must not make the harness fetch a $ref.
        return jsonschema_rs.validator_for(decode(text), validate_formats=False, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):
        return None


def flaws_under(schema: Schema, value: Json) -> list[Flaw] | None:
    """None where the schema itself cannot be used."""
    validator = _validator(encode(schema))
    return None if validator is None else flaws(validator, value)


def fits(schema: Schema, value: Json) -> bool | None:
    found = flaws_under(schema, value)
    return None if found is None else not found
