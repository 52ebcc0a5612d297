"""A Case is what to say to a peer, as exact bytes. It holds no expectation: rules judge the bytes."""

from dataclasses import dataclass, field, replace
from typing import Final

from hypothesis_mcp.case.steps import CaseError, HangUp, Http, Pause, Send, Step, member, step_from_json
from hypothesis_mcp.jsontext import Json, encode, items, json_type, parse
from hypothesis_mcp.printing import Pasteable

__all__ = ["FORMAT", "TRANSPORTS", "Case", "CaseError", "HangUp", "Http", "Pause", "Send", "Step"]

FORMAT: Final = 1
TRANSPORTS: Final = ("stdio", "http", "sse")
ROLES: Final = ("server", "client")
DEFAULT_MODE: Final = "default"


@dataclass(frozen=True)
class Case(Pasteable):
    revision: str
    steps: tuple[Step, ...]
    handshake: bool = True
    """Whether the revision's standard opening comes first: `initialize`, or `server/discover`."""
    label: str = field(default="", compare=False)
    """What the generator broke, or empty. For people only, and not stored."""
    capabilities: bytes = b"{}"
    """What the client declares in a standard `initialize`, as JSON."""
    transport: str = "stdio"
    role: str = "server"
    """What the target is. For a client, the steps are its calls and the server's bytes."""
    mode: str = DEFAULT_MODE
    """The configuration that a reference server or client needs for the case to show what it did."""
    schedule: bytes = b""
    """The choices of timing that bring a race about, where the target runs in process. The wire ignores them."""

    @property
    def sends(self) -> list[Send]:
        return [step for step in self.steps if isinstance(step, Send)]

    def with_step(self, index: int, step: Step) -> "Case":
        return replace(self, steps=(*self.steps[:index], step, *self.steps[index + 1 :]))

    def to_json(self) -> dict[str, Json]:
        stored: dict[str, Json] = {"format": FORMAT, "revision": self.revision}
        defaults = {"role": "server", "transport": "stdio", "mode": DEFAULT_MODE, "handshake": True}
        for name, default in defaults.items():
            if (value := getattr(self, name)) != default:
                stored[name] = value
        if self.capabilities != b"{}":
            stored["capabilities"] = parse(self.capabilities)
        if self.schedule:
            stored["schedule"] = list(self.schedule)
        return stored | {"steps": [step.to_json() for step in self.steps]}

    @classmethod
    def from_json(cls, stored: Json) -> "Case":
        if not isinstance(stored, dict):
            raise CaseError(f"a case is a JSON object, not {json_type(stored)}")
        if (number := member(stored, "format", "integer")) != FORMAT:
            raise CaseError(f"format {number} is unknown to this release, which reads format {FORMAT}")
        steps = []
        for index, step in enumerate(member(stored, "steps", "array"), 1):
            try:
                steps.append(step_from_json(step))
            except ValueError as error:
                raise CaseError(f"step {index}: {error}") from None
        if (transport := member(stored, "transport", "string", "stdio")) not in TRANSPORTS:
            raise CaseError(f'"transport" must be one of {", ".join(TRANSPORTS)}, not {transport!r}')
        if (role := member(stored, "role", "string", "server")) not in ROLES:
            raise CaseError(f'"role" must be {" or ".join(ROLES)}, not {role!r}')
        revision = member(stored, "revision", "string")
        handshake = member(stored, "handshake", "boolean", True)
        declared = encode(member(stored, "capabilities", "object", {}))
        # Format 1 is older than modes, and allows its owner a member of that name.
        mode = stored["mode"] if isinstance(stored.get("mode"), str) else DEFAULT_MODE
        return cls(revision, tuple(steps), handshake, "", declared, transport, role, mode, _schedule(stored))


def _schedule(stored: dict[str, Json]) -> bytes:
    """As with `mode`, a value that is no schedule is a member of the file's owner."""
    choices = items(stored, "schedule")
    return bytes(choices) if all(type(one) is int and 0 <= one <= 255 for one in choices) else b""
