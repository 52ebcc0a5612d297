"""What a place in an outcome is: a member of the protocol, an author's data, wording, or a token."""

from dataclasses import dataclass
from functools import cache, cached_property

from hypothesis_mcp.jsontext import Path, pointer, walk
from hypothesis_mcp.spec.methods import LISTS, METHODS
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.oracle.compare.deltas import INSIDE
from mcp_skew.oracle.compare.outcome import KEY, Part, Turn
from mcp_skew.oracle.places import LISTED, general_pointer, place_of

# What the sender of a request chooses, for its peer to hand back.
OWN_IDS = (("id",), ("params", "_meta", "progressToken"))
# Below these, the names of members are an author's own.
_DATA = {"structuredContent", INSIDE, "data", "arguments", "experimental", "_meta", "metadata"}
_RESERVED = "io.modelcontextprotocol/"
_FOR_A_MODEL = {"description", "instructions"}
# A peer may only hand these back.
_OPAQUE = {"nextCursor", "requestState", "taskId", "progressToken", "mcp-session-id", "date", KEY}
_IDENTITIES = ("serverInfo", "clientInfo")
# These mean the same in the result of every method.
_EVERYWHERE = {"capabilities", "_meta", "resultType", "ttlMs", "cacheScope"}


@cache
def _vocabulary() -> frozenset[str]:
    """The name of every member in the specification's schemas, and of those that a reference client adds."""
    schemas = (VENDORED[revision].defs for revision in VENDORED.revisions)
    paths = (path for schema in schemas for path, _ in walk(schema))
    named = (str(path[-1]) for path in paths if path[-2:-1] == ("properties",))
    return frozenset({"version", "server", *named})


@dataclass(frozen=True)
class Site:
    part: Part
    path: Path
    turn: Turn
    role: str

    @cached_property
    def inner(self) -> Path:
        """The path inside the result, the message or the listed item."""
        return self.path[
            {Part.MESSAGES: 2, Part.CALLBACKS: 2, Part.FLOW: 2, Part.LISTS: 3}.get(self.part, 0) :
        ]

    @property
    def name(self) -> str:
        return str(self.inner[-1]).removeprefix(_RESERVED) if self.inner else ""

    @property
    def topic(self) -> str:
        """The method of the message or the list, or the name of the callback."""
        return str(self.path[0]) if self.path else ""

    @cached_property
    def _data_from(self) -> int:
        """How many steps of `inner` are the protocol's own."""
        for index, (step, following) in enumerate(zip(self.inner, self.inner[1:], strict=False), 1):
            is_declaration = step == "arguments" and isinstance(following, int)
            if step in _DATA and not (is_declaration or str(following).startswith(_RESERVED)):
                return index - (step == INSIDE)
        return len(self.inner)

    @property
    def is_data(self) -> bool:
        return self._data_from < len(self.inner)

    @property
    def is_authors(self) -> bool:
        """True for what a server's handler returned: its data, or a text."""
        return (self.role, self.part) == ("server", Part.RESULT) and (self.is_data or self.name == "text")

    @property
    def is_header(self) -> bool:
        return self.inner[:1] == ("headers",) and len(self.inner) == 2

    @property
    def is_tool_error(self) -> bool:
        is_text = self.part is Part.RESULT and self.inner[:1] + self.inner[2:3] == ("content", "text")
        return is_text and self.role == "server" and self.turn.has_tool_error

    @property
    def model_reads(self) -> bool:
        return self.role == "server" and (
            self.is_tool_error or (self.name in _FOR_A_MODEL and not self.is_data)
        )

    @property
    def is_wording(self) -> bool:
        """True for text that is free in form, so that no program may depend on it."""
        if self.part is Part.ERROR or self.inner[:1] == ("error",):
            return self.name in ("message", "msg", "data")
        if self.part is Part.CALLBACKS and self.topic == "stream-error":
            return True
        if self.part is Part.HTTP:
            return self.inner[:1] == ("body",)
        # A client has to pass on what it was sent, whatever that is.
        is_own = self.role == "server" and not self.is_data
        return self.model_reads or (is_own and self.name == "title")

    @property
    def is_opaque(self) -> bool:
        is_own_id = self.part is Part.MESSAGES and self.topic != "response" and self.inner in OWN_IDS
        is_event_id = self.part is Part.HTTP and self.name == "id"
        if self.role == "client":
            return is_own_id or (self.part is Part.MESSAGES and self.name in ("progressToken", "requestId"))
        is_echo = self.name == "progressToken"
        return is_own_id or is_event_id or (self.name in _OPAQUE and not self.is_data and not is_echo)

    @cached_property
    def identity(self) -> Path:
        """The path from `serverInfo` or `clientInfo` on, if it leads into what a target says that it is."""
        names = [str(step).removeprefix(_RESERVED) for step in self.inner]
        is_own = (self.role == "server") == (self.part is Part.RESULT)
        at = next((index for index, name in enumerate(names) if name in _IDENTITIES), None)
        return () if at is None or not is_own else tuple(names[at:])

    @cached_property
    def _general(self) -> str:
        """The pointer, as far as it is the same whatever the input."""
        return general_pointer(self.inner[: self._data_from])

    @property
    def is_handed_on(self) -> bool:
        """True inside what a client was sent and gives to its caller."""
        return self.role == "client" and self.part in (Part.RESULT, Part.CALLBACKS) and bool(self.inner)

    @property
    def is_unknown_member(self) -> bool:
        """True for one that a client was sent under a generated name."""
        names = (step for step in self.inner[: self._data_from] if isinstance(step, str))
        return self.is_handed_on and not _vocabulary().issuperset(names)

    @property
    def key(self) -> str:
        """What makes differences here one cause. It goes into ids."""
        method = self.turn.method if self.turn.method in METHODS else "another method"
        if self.identity:
            return pointer(self.identity)
        if self.is_header:
            return f"header {self.name}"
        if self.is_handed_on:
            # One model of the SDK reads a member in every result and request that has it.
            names = [step for step in self.inner[: self._data_from] if isinstance(step, str)]
            return "an unknown member" if self.is_unknown_member or not names else f"member {names[-1]}"
        match self.part:
            case Part.RESULT if self.is_tool_error:
                return "tool error text"
            case Part.RESULT if self.inner[:1] and self.inner[0] in _EVERYWHERE:
                return self._general
            case Part.RESULT:
                return f"{method} {self._general}"
            case Part.ERROR:
                return f"{self.turn.token} {self._general}"
            case Part.LISTS:
                return f"{self.topic} /{LISTS[self.topic]}/*{self._general}"
            case Part.MESSAGES if "_meta" in self.inner or self.inner in (("id",), ("jsonrpc",)):
                return f"{self.part} {self._general}"
            case Part.MESSAGES | Part.CALLBACKS | Part.FLOW:
                return f"{self.part} {self.topic} {self._general}".rstrip()
            case Part.ENVELOPE | Part.HTTP:
                return f"{self.part} {self._general}"
        return self.part.value

    @property
    def released_key(self) -> str | None:
        """The key that release 0.1.0 gave a difference here, which compared only results."""
        if self.role != "server" or self.part not in (Part.RESULT, Part.LISTS) or self.is_wording:
            return None
        if self.part is Part.LISTS or self.inner[:1] == ("capabilities",):
            return self.key
        return None if "_meta" in self.inner or self.identity else f"{self.turn.method} {self._general}"

    @property
    def item(self) -> str | None:
        if self.part is Part.LISTS and len(self.path) > 2:
            return f"{LISTED[self.topic][0]}:{self.path[2]}"
        is_general = self.part is Part.RESULT and self.inner[:1] and self.inner[0] in _EVERYWHERE
        about_the_item = (Part.RESULT, Part.ERROR, Part.MESSAGES, Part.OTHER_OUTPUT)
        return self.turn.item if self.part in about_the_item and not is_general else None

    def place(self, depth: int = 3) -> str | None:
        """For baselines. It goes only so deep into an author's data, as deeper names may be echoes of the input."""
        if self.item is None:
            return None
        rest = [step for step in self.inner[self._data_from :] if step != INSIDE]
        # An SDK wraps a value that is no object in a member of this name.
        kept = rest[: depth + (rest[:1] == ["result"])]
        own = [step for step in self.inner[: self._data_from] if step != INSIDE]
        return place_of(self.item, (*own, *kept) if self.part in (Part.RESULT, Part.LISTS) else ())

    @property
    def shown(self) -> str:
        """The place in words, inside whatever holds it."""
        if self.is_header:
            return f"the header {self.name}"
        inner = pointer(tuple(step for step in self.inner if step != INSIDE))
        if self.part in (Part.MESSAGES, Part.CALLBACKS, Part.FLOW, Part.LISTS):
            holder = " ".join(map(str, self.path[:1] + self.path[2:3] * (self.part is Part.LISTS)))
            return f"{inner} of {holder}" if inner else holder
        return inner if self.part is Part.RESULT and inner else f"/{self.part}{inner}"
