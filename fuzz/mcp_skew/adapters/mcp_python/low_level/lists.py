"""List the items as the data has them, in small pages."""

import hashlib
from dataclasses import dataclass

from declared import OMITTED, PROMPTS, RESOURCES, TEMPLATES, TOOLS, Part

from low_level.call import Call, Json, invalid

PAGE_SIZE = 3
_LISTED = {
    *("title", "description", "icons", "annotations", "_meta", "arguments"),
    *("inputSchema", "execution", "uri", "uriTemplate", "mimeType", "size"),
}


def kept(part: Part) -> Json:
    """Its members that this release can declare."""
    return {one.name: one.value for one in part.parts() if one.pointer not in OMITTED}


@dataclass(frozen=True)
class Listing:
    data: Part
    member: str
    """Of a list's result."""

    def items(self, call: Call) -> list[Part]:
        """Those that exist now."""
        declared = (one for one in self.data.parts() if one.pointer not in OMITTED)
        return [one for one in declared if "transient" not in one or call.shelf.has_extras]

    def named(self, call: Call, name: str) -> Part | None:
        return next((one for one in self.items(call) if one.name == name), None)

    def whole(self, call: Call) -> Json:
        return {self.member: [self._listed(one) for one in self.items(call)]}

    def page(self, call: Call, cursor: str | None) -> Json:
        """A cursor stands for the first item of its page, and stays valid while items come and go."""
        cursors = [_cursor(one) for one in self.data.parts()]
        if cursor is not None and cursor not in cursors:
            raise invalid("Invalid cursor.")
        following = cursors[0 if cursor is None else cursors.index(cursor) :]
        rest = [one for one in self.items(call) if _cursor(one) in following]
        more = {"nextCursor": _cursor(rest[PAGE_SIZE])} if rest[PAGE_SIZE:] else {}
        return {self.member: [self._listed(one) for one in rest[:PAGE_SIZE]]} | more

    def _listed(self, item: Part) -> Json:
        required: Json = {"inputSchema": {"type": "object"}} if self.data is TOOLS else {}
        return (
            {"name": item.name}
            | required
            | {name: one for name, one in kept(item).items() if name in _LISTED}
        )


def _cursor(item: Part) -> str:
    return hashlib.sha256(item.pointer.encode()).hexdigest()[:16]


TOOL_LIST = Listing(TOOLS, "tools")
PROMPT_LIST = Listing(PROMPTS, "prompts")
RESOURCE_LIST = Listing(RESOURCES, "resources")
TEMPLATE_LIST = Listing(TEMPLATES, "resourceTemplates")
