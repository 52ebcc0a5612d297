"""Keep calls away from the tools of a user's server that may have effects."""

import re
from dataclasses import replace

from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse, walk
from mcp_skew.model.profile import Profile
from mcp_skew.oracle.classify import is_doubtful
from mcp_skew.reference.declaration import declaration


class ToolAllowlist:
    """Every case passes here, whether generated, shrunk or read from a file."""

    def __init__(self, profile: Profile, allowed: tuple[str, ...]) -> None:
        tools = [item for known in profile.by_revision.values() for item in known.catalog.tool_named.items()]
        # A server may leave annotations out on the revision that lacks them.
        read_only = {name for name, tool in tools if get(tool, "annotations", "readOnlyHint") is True}
        self._everything = "*" in allowed
        self._open = read_only | {*allowed}
        self.left_alone = () if self._everything else tuple(sorted({name for name, _ in tools} - self._open))
        reserved = () if profile.omitted is None else declaration(profile.omitted).reserved_tools
        self._not_generated = {*self.left_alone, *reserved}
        self._closed = {_loosely(name) for name in self.left_alone}
        self._all_known = all("tools/list" in known.listed for known in profile.by_revision.values())

    def narrowed(self, catalog: Catalog) -> Catalog:
        tools = [tool for name, tool in catalog.tool_named.items() if name not in self._not_generated]
        return replace(catalog, tools=tools)

    def permits(self, case: Case) -> bool:
        if self._everything:
            return True
        # A line may be written in pieces, or several in one write.
        ends = (b"\n" * (step.newline or case.transport != "stdio") for step in case.sends)
        written = b"".join(step.data + end for step, end in zip(case.sends, ends, strict=True))
        lines = {*written.split(b"\n"), *(step.data for step in case.sends)}
        filled = (place for step in case.sends for place, _ in step.take)
        if any(place.startswith(("/method", "/params/name")) or place == "/params" for place in filled):
            return False
        return all(map(self._permits, lines))

    def _permits(self, data: bytes) -> bool:
        narrow = data.replace(b"\0", b"")
        text = re.sub(rb"\\u00([0-9a-fA-F]{2})", lambda m: bytes.fromhex(m[1].decode()), narrow).lower()
        if b"call" not in text:
            return True
        if (message := parse(data)) is ABSENT or is_doubtful(data, message):
            # There is no telling what a lenient parser makes of it, so no such name may appear at all.
            named = any(encode(name)[1:-1].lower() in text for name in self.left_alone)
            return not named and (self._all_known or b"name" not in text)
        calls = (part for _, part in walk(message) if "tools/call" in _loosely(get(part, "method")))
        return all(self._may_call(get(part, "params")) for part in calls)

    def _may_call(self, params: Json) -> bool:
        name = get(params, "name") if isinstance(params, dict) else params
        if name is ABSENT or (isinstance(name, str) and name in self._open):
            return True
        # A name that is no tool's is harmless, unless it could be coerced into one or the list is not whole.
        return self._all_known and self._closed.isdisjoint(_loosely(part) for _, part in walk(name))


def _loosely(name: Json) -> str:
    return str(name).strip().casefold()
