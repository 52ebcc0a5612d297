"""The structure of a JSON Schema from a target: its subschemas, its references, and what it costs to apply."""

from collections.abc import Iterator
from urllib.parse import unquote

from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, get, items

# The keywords that hold subschemas, by what those apply to.
_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
_TO_ANY_MEMBER = ("patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames")
_TO_ANY_ITEM = ("prefixItems", "items", "additionalItems", "unevaluatedItems", "contains")
_HOLDERS = (*_IN_PLACE, *_TO_ANY_MEMBER, *_TO_ANY_ITEM, "properties", "$defs", "definitions")
_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}

# One unit of cost is a subschema applied to this many bytes of a value.
_BYTES_PER_UNIT = 64
_BASE_BUDGET = 2_000
_BUDGET_PER_UNIT = 200
_LARGEST_BUDGET = 300_000

Subschema = dict[str, Json]


def _held(schema: Subschema, keywords: tuple[str, ...]) -> Iterator[tuple[Path, Subschema]]:
    for keyword in filter(schema.__contains__, keywords):
        value = schema[keyword]
        inner: list[tuple[Path, Json]]
        if isinstance(value, list):
            inner = [((keyword, index), one) for index, one in enumerate(value)]
        elif isinstance(value, dict) and keyword in _BY_NAME:
            inner = [((keyword, name), one) for name, one in value.items()]
        else:
            inner = [((keyword,), value)]
        yield from ((path, one) for path, one in inner if isinstance(one, dict))


def subschemas(schema: Subschema, path: Path = ()) -> Iterator[tuple[Path, Subschema]]:
    """The schema and each one inside it, parents first. References are not followed."""
    yield path, schema
    for step, inner in _held(schema, _HOLDERS):
        yield from subschemas(inner, path + step)


class References:
    """Resolves the references that begin with `#`."""

    def __init__(self, schema: Subschema) -> None:
        self._roots = [schema]
        self._has_id = False
        self._anchors: dict[str, Subschema] = {}
        for path, one in subschemas(schema):
            id = one.get("$id", one.get("id"))
            names = [one.get("$anchor"), one.get("$dynamicAnchor")]
            if isinstance(id, str):
                names.append(id.partition("#")[2])
                if not id.startswith("#"):
                    self._has_id = True
                    self._roots += [one] if path else []
            self._anchors |= {name: one for name in names if isinstance(name, str) and name}

    @property
    def has_one_base(self) -> bool:
        """False if a subschema has an `$id`, so that one reference may mean several things."""
        return len(self._roots) == 1

    def target(self, reference: str) -> Json:
        """What a reference leads to under any base in the schema, or ABSENT."""
        fragment = unquote(reference[1:])
        if fragment and not fragment.startswith("/"):
            return self._anchors.get(fragment, ABSENT)
        found = (_follow(root, fragment) for root in self._roots)
        return next((one for one in found if one is not ABSENT), ABSENT)

    def is_dangling(self, reference: Json) -> bool:
        return isinstance(reference, str) and reference.startswith("#") and self.target(reference) is ABSENT

    def is_external(self, reference: str) -> bool:
        """True if a reference certainly leads out of the schema."""
        return not reference.startswith("#") and bool(reference) and not self._has_id


def _follow(value: Json, pointer: str) -> Json:
    for token in pointer.split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        is_index = isinstance(value, list) and key.isascii() and key.isdigit() and len(key) < 10
        value = get(value, int(key) if is_index else key)
    return value


def is_cheap_to_explain(schema: Subschema, value: Json) -> bool:
    """Whether listing the ways in which a value breaks a schema takes work in proportion to the value.

    The validator remembers what it has decided, but lists errors anew along every route to a subschema. A few
    nested unions have millions of routes. This follows them as the validator would, and gives up at a budget.
    """
    references = References(schema)
    budget = min(_BASE_BUDGET + _BUDGET_PER_UNIT * _units(value), _LARGEST_BUDGET)
    pending = [(schema, value)]
    while pending:
        here, part = pending.pop()
        applied = [(one, part) for _, one in _held(here, _IN_PLACE)]
        for reference in (here[key] for key in ("$ref", "$dynamicRef", "$recursiveRef") if key in here):
            if not (references.has_one_base and isinstance(reference, str) and reference.startswith("#")):
                return False
            applied.append((references.target(reference), part))
        if isinstance(part, dict):
            applied += [(get(here, "properties", name), member) for name, member in part.items()]
            applied += [(one, member) for _, one in _held(here, _TO_ANY_MEMBER) for member in part.values()]
        applied += [(one, item) for _, one in _held(here, _TO_ANY_ITEM) for item in items(part)]
        pending += [pair for pair in applied if isinstance(pair[0], dict)]
        if (budget := budget - _units(part)) < len(pending):
            return False
    return True


def _units(value: Json) -> int:
    return 1 + len(encode(value)) // _BYTES_PER_UNIT
