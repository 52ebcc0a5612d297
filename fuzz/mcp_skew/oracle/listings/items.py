"""Compare the tools or prompts of two listings: which there are, their schemas and their annotations."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Literal

from hypothesis_mcp.jsontext import ABSENT, Json, get, items
from mcp_skew.model.identity import Grade
from mcp_skew.oracle.listings.change import Kind, ListingChange
from mcp_skew.oracle.listings.limits import Budget, TooComplex
from mcp_skew.oracle.listings.nodes import canonical, read
from mcp_skew.oracle.listings.outlines import Outlines, sole_matches
from mcp_skew.oracle.listings.schemas import LABELS_KEY, Use, compare, is_same_text
from mcp_skew.oracle.listings.titles import code
from mcp_skew.oracle.registry import show

ItemKind = Literal["tool", "prompt"]

COMPARED: Mapping[str, frozenset[str]] = {
    "tool": frozenset({"inputSchema", "outputSchema", "annotations"}),
    "prompt": frozenset({"arguments"}),
}
"""The members of an item that this package answers for."""

# The specification's default for each hint. It is also the value that promises a client the least.
_HINTS = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False, "openWorldHint": True}
# These two only mean something on a tool that is not read-only.
_ABOUT_WRITES = ("destructiveHint", "idempotentHint")


def listing_changes(
    kind: ItemKind, old: Mapping[str, Json], new: Mapping[str, Json], *, complete: bool
) -> list[ListingChange]:
    """The changes between items by name. Without `complete`, only the names on both sides are compared."""
    changes = [
        change
        for name in old
        if name in new and not is_same_text(old[name], new[name])
        for change in _item_changes(kind, name, old[name], new[name])
    ]
    return [*_comings_and_goings(kind, old, new), *changes] if complete else changes


def _comings_and_goings(
    kind: ItemKind, old: Mapping[str, Json], new: Mapping[str, Json]
) -> Iterator[ListingChange]:
    def change(what: Kind, name: str, text: str, before: Json, after: Json) -> ListingChange:
        grade = Grade.COMPATIBLE if what is Kind.ADDED else Grade.BREAKING
        title = f"The {kind} {code(name)} {text}"
        return ListingChange(f"{what}:{kind}", grade, f"{kind}:{name}", (), title, show(before), show(after))

    gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
    renames = {}
    if gone and come:
        renames = sole_matches(
            {name: _definition(kind, old[name]) for name in gone},
            {name: _definition(kind, new[name]) for name in come},
        )
    for name in gone:
        if name in renames:
            yield change(Kind.RENAMED, name, f"is renamed to {code(renames[name])}", name, renames[name])
            yield from (
                one
                for one in _item_changes(kind, name, old[name], new[renames[name]])
                if one.key != LABELS_KEY
            )
        else:
            yield change(Kind.REMOVED, name, "is removed", name, ABSENT)
    yield from (
        change(Kind.ADDED, name, "is added", ABSENT, name) for name in come if name not in renames.values()
    )


def _definition(kind: ItemKind, item: Json) -> object:
    """What an item is recognised by. Titles are left out, as generators make them from the name."""
    schemas = (
        [_arguments_schema(item)]
        if kind == "prompt"
        else [get(item, "inputSchema"), get(item, "outputSchema")]
    )
    description = get(item, "description")
    with suppress(TooComplex):
        outlines = [None if one is ABSENT else Outlines(Budget()).of((read(one),)) for one in schemas]
        return canonical([outlines, None if description is ABSENT else description, _hints(item)])
    return object()


def _item_changes(kind: ItemKind, name: str, old: Json, new: Json) -> Iterator[ListingChange]:
    use = Use(code(name), f"{kind}:{name}")
    if kind == "prompt":
        yield from _argument_changes(
            old, new, replace(use, subject=f"The prompt {use.subject}", is_object=True)
        )
        return
    yield from compare(
        get(old, "inputSchema"), get(new, "inputSchema"), replace(use, path=("inputSchema",), is_object=True)
    )
    yield from _output_changes(_member(old, "outputSchema"), _member(new, "outputSchema"), use)
    yield from _annotation_changes(old, new, replace(use, path=("annotations",)))


def _member(value: Json, *path: str) -> Json:
    """Some SDKs write null for a member that was not given."""
    return ABSENT if (found := get(value, *path)) is None else found


def _output_changes(old: Json, new: Json, use: Use) -> list[ListingChange]:
    use = replace(use, path=("outputSchema",), is_input=False)
    if (old is ABSENT) == (new is ABSENT):
        return compare(old, new, use)
    kind, grade, text = (
        (Kind.ADDED, Grade.COMPATIBLE, "now declares")
        if old is ABSENT
        else (Kind.REMOVED, Grade.BREAKING, "no longer declares")
    )
    return [use.change(kind, "schema", (), grade, f"{text} an output schema", show(old), show(new))]


def _hints(tool: Json) -> dict[str, bool]:
    """The value of each hint that a client goes by."""
    given = {hint: get(tool, "annotations", hint) for hint in _HINTS}
    return {hint: value if isinstance(value, bool) else _HINTS[hint] for hint, value in given.items()}


def _annotation_changes(old: Json, new: Json, use: Use) -> Iterator[ListingChange]:
    before, after = _hints(old), _hints(new)
    is_read_only = before["readOnlyHint"] or after["readOnlyHint"]
    for hint, weakest in _HINTS.items():
        if before[hint] != after[hint] and not (is_read_only and hint in _ABOUT_WRITES):
            kind, grade = (
                (Kind.REMOVED, Grade.BREAKING) if after[hint] == weakest else (Kind.ADDED, Grade.COMPATIBLE)
            )
            was, now = show(before[hint]), show(after[hint])
            yield use.change(kind, hint, (hint,), grade, f"changes {hint} from {was} to {now}", was, now)
    given = [get(tool, "annotations") for tool in (old, new)]
    for name in sorted({name for one in given if isinstance(one, dict) for name in one} - _HINTS.keys()):
        left, right = _member(old, "annotations", name), _member(new, "annotations", name)
        kind = Kind.ADDED if left is ABSENT else Kind.REMOVED if right is ABSENT else Kind.ALTERED
        if left is right or (kind is Kind.ALTERED and canonical(left) == canonical(right)):
            continue
        grade = Grade.COMPATIBLE if kind is Kind.ADDED else Grade.BREAKING
        verb = {Kind.ADDED: "adds", Kind.REMOVED: "drops", Kind.ALTERED: "changes"}[kind]
        change = use.change(
            kind, name, (name,), grade, f"{verb} the annotation {code(name)}", show(left), show(right)
        )
        yield replace(change, key=LABELS_KEY, grade=Grade.COSMETIC) if name == "title" else change


def _arguments_schema(prompt: Json) -> Json:
    """A prompt's arguments as the schema of the object that a client sends. Their other members are notes."""
    members, required = {}, []
    for argument in items(prompt, "arguments"):
        if isinstance(name := get(argument, "name"), str):
            given = {
                key: one
                for key, one in argument.items()
                if one is not None and key not in ("name", "required")
            }
            members[name] = given | {"type": "string"}
            required += [name] * (argument.get("required") is True)
    return {"type": "object", "properties": members, "required": list(dict.fromkeys(required))}


def _argument_changes(old: Json, new: Json, use: Use) -> Iterator[ListingChange]:
    # The key keeps the argument's name, which unlike its index does not depend on the others.
    for change in compare(_arguments_schema(old), _arguments_schema(new), replace(use, path=("arguments",))):
        path = change.path
        if path[1:2] == ("properties",):
            lists = (enumerate(items(prompt, "arguments")) for prompt in (old, new))
            indexes = (index for each in lists for index, one in each if get(one, "name") == path[2])
            path = ("arguments", *islice(indexes, 1), *path[3:])
        yield replace(change, path=path)
