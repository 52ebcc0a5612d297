"""Find which of the reference's items a case uses.

The bytes are read as text, since a damaged message that we cannot parse may still reach a handler.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2026_07_28, VERSION_KEY, is_modern
from mcp_skew.model.finding import Failure
from mcp_skew.oracle.places import LISTED
from mcp_skew.reference.declaration import OMISSIONS_TOOL, Declaration
from mcp_skew.report.minimal.code import CannotWrite

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
# The methods and kinds of reference by which a message names an item of each list.
_NAMED_BY = {"tools/list": {"tools/call"}, "prompts/list": {"prompts/get", "ref/prompt"}}
# What stands in for a list where it does not matter what is listed.
_SAMPLES = {
    "tools/list": "echo",
    "prompts/list": "plain",
    "resources/list": "logo",
    "resources/templates/list": "post",
}


@dataclass(frozen=True)
class Usage:
    words: frozenset[str]
    """Every JSON string that the case sends."""
    names: frozenset[str]
    uris: frozenset[str]
    """The values of the members that are called `name` and `uri`, wherever they are."""
    modern: bool
    legacy: bool
    """The eras that it may speak."""
    failure: Failure | None

    @classmethod
    def of(cls, case: Case, failure: Failure | None) -> "Usage":
        if any(place.endswith(("/name", "/uri")) for step in case.sends for place, _ in step.take):
            raise CannotWrite("the case takes the name of an item from a reply")
        words = [word for step in case.sends for word in _strings(step.data)]
        names, uris = (frozenset(b for a, b in pairwise(words) if a == key) for key in ("name", "uri"))
        modern = is_modern(case.revision) or VERSION_KEY in words or V2026_07_28 in words
        legacy = not is_modern(case.revision) or "initialize" in words
        return cls(frozenset(words), names, uris, modern, legacy, failure)

    @property
    def opens(self) -> bool:
        """True if the server's answer to an opening is a part of the case."""
        return not self.words.isdisjoint(("initialize", "server/discover"))

    def items(self, declared: Declaration, list_method: str) -> dict[str, Json]:
        """The items of one list that the case names, or has listed. Transient ones are among them."""
        items, listed = declared.items_of(list_method), self._listed(declared, list_method)
        return {
            name: item
            for name, item in items.items()
            if name in listed or self._names(list_method, name, item)
        }

    def _names(self, list_method: str, name: str, item: Json) -> bool:
        if list_method in _NAMED_BY:
            return name in self.names and not self.words.isdisjoint(_NAMED_BY[list_method])
        # An SDK may normalise a URI, or match more than a template allows, so only the host is compared.
        host = re.split(r"[/{]", item[LISTED[list_method][1]].partition("//")[2])[0].casefold()
        return any(f"//{host}" in unquote(uri).casefold() for uri in self.uris)

    def _listed(self, declared: Declaration, list_method: str) -> set[str]:
        if list_method not in self.words:
            return set()
        items, (kind, member) = declared.items_of(list_method), LISTED[list_method]
        place = ((self.failure and self.failure.where) or "").partition("#/")[0]
        if here := {name for name, one in items.items() if place == f"{kind}:{one.get(member, name)}"}:
            return here
        # Otherwise any one item may be what breaks the list, unless the fault is known to lie elsewhere.
        is_elsewhere = ":" in place or (self.failure is not None and bool(self.failure.cause.traits))
        return {_SAMPLES[list_method]} if is_elsewhere else items.keys() - {OMISSIONS_TOOL}


def _strings(data: bytes) -> Iterator[str]:
    # Without its NULs, a message in UTF-16 or UTF-32 can be read too.
    for quoted in _STRING.findall(data.replace(b"\0", b"").decode(errors="replace")):
        with suppress(ValueError):
            yield json.loads(quoted, strict=False)
