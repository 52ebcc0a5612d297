"""The steps of a case about a client's authorization. The mock answers by itself, so no step holds a server's bytes.

The first step is `{"op": "connect", "auth": [SETTING, ...], "server": [HABIT, ...]}`. A later `connect` makes a
new client with what the last one stored, and `serve` gives the server other habits.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Final

from hypothesis_mcp.case import Case, Pause, Send
from hypothesis_mcp.case.auth_habits import Habit, Setting, Standing
from hypothesis_mcp.case.calls import CLOSE, CONNECT
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items
from hypothesis_mcp.spec.revisions import V2025_03_26

SERVE: Final = "serve"
CALLS: Final = ("tools/list", "tools/call", "prompts/get")
_MOST_AT_ONCE = 4
_FEATURES = {
    Setting.DOCUMENT: "document",
    Setting.MACHINE: "client_credentials",
    Setting.OWN_HTTP_CLIENT: "stamp",
}
# The authorization server of 2025-03-26 is on the server's own origin, and nothing else describes it.
_NEED_RESOURCE_METADATA = {"issuer", "servers", "resource", "supported scopes"}
_NEED_SERVER_METADATA = {"named issuer", "pkce", "endpoints", "documents", "issuer scopes", "iss"}


class Event(StrEnum):
    """What can happen to the server between two calls. These go into ids, so never reword them."""

    EXPIRY = "the expiry of its access token"
    REVOCATION = "the revocation of its tokens"
    DELETION = "the deletion of its registration"
    MOVE = "a move to another authorization server"


@dataclass(frozen=True)
class Scene:
    """A server with its habits, and a client with its settings."""

    habits: frozenset[Habit] = frozenset()
    settings: frozenset[Setting] = frozenset()

    @classmethod
    def of(cls, opening: Json) -> "Scene":
        return cls(
            frozenset(map(Habit, items(opening, "server"))), frozenset(map(Setting, items(opening, "auth")))
        )

    def __contains__(self, part: object) -> bool:
        return part in self.habits or part in self.settings

    def habit(self, group: str) -> Habit | None:
        return next((one for one in self.habits if one.group == group), None)

    def has_any(self, *parts: Habit | Setting) -> bool:
        return any(one in self for one in parts)

    @property
    def is_preset(self) -> bool:
        return self.has_any(Setting.PRESET, Setting.PRESET_SECRET, Setting.MACHINE)

    @property
    def must_register(self) -> bool:
        return not (self.is_preset or (Setting.DOCUMENT in self and Habit.DOCUMENTS in self))

    @property
    def is_coherent(self) -> bool:
        """False if one habit takes away what another is about."""
        groups = {one.group for one in self.habits}
        return not (
            (Habit.NO_RESOURCE_METADATA in self and groups & _NEED_RESOURCE_METADATA)
            or (Habit.NO_SERVER_METADATA in self and groups & _NEED_SERVER_METADATA)
            or (Habit.METADATA_ELSEWHERE in self and self.has_any(Habit.NO_POINTER, Habit.NO_CHALLENGE))
            or (Habit.PREFIX_RESOURCE in self and "path" in groups)
            or (Habit.RESPELLED_RESOURCE in self and Habit.QUERY in self)
            or (Habit.TWO_SERVERS in self and self.is_preset)
        )

    def standing(self, revision: str) -> Standing:
        """What is expected of the client's first authorization."""
        own = [one.standing if revision >= one.since else Standing.OPEN for one in self.habits]
        cannot_register = self.has_any(
            Habit.NO_REGISTRATION, Habit.REGISTRATION_REFUSED, Habit.REGISTRATION_500
        )
        is_public = not (self.must_register or self.has_any(Setting.PRESET_SECRET, Setting.MACHINE))
        is_open = (
            (Habit.NO_RESOURCE_METADATA in self) != (revision == V2025_03_26)
            or (Habit.NO_SERVER_METADATA in self and revision != V2025_03_26)
            # A client that renews early never gets to use such a token.
            or (Habit.SHORT_LIVED in self and self.has_any(Habit.NO_REFRESH_TOKEN, Habit.REFRESH_REFUSED))
            or (is_public and self.habit("client authentication") is not None)
        )
        own += [Standing.HOPELESS] * (cannot_register and self.must_register) + [Standing.OPEN] * is_open
        # That grant is an extension's, and no clause says what a caller's HTTP client may do.
        is_unusual = self.has_any(Setting.MACHINE, Setting.OWN_HTTP_CLIENT)
        return max([*own, Standing.UNUSUAL if is_unusual else Standing.LAWFUL])


def is_auth_opening(order: Json) -> bool:
    return bool(get(order, "op") == CONNECT) and get(order, "auth") is not ABSENT


def is_auth_case(case: Case) -> bool:
    return case.role == "client" and any(is_auth_opening(step.message) for step in case.sends[:1])


def is_playable(case: Case) -> bool:
    return not any(flaws(case))


def flaws(case: Case) -> Iterator[str]:
    """What is wrong with the steps of an authorization case."""
    if case.transport == "stdio" or case.revision < V2025_03_26:
        yield f"there is no authorization over {case.transport} on {case.revision}"
    for number, step in enumerate(case.steps, 1):
        order = step.message if isinstance(step, Send) else None
        match order:
            case {"op": "connect", "auth": _, **rest} if number == 1 and rest.keys() <= {"server"}:
                yield from _scene_flaws(order)
            case {"op": "serve", **rest} if number > 1 and rest.keys() <= {"server"}:
                yield from _scene_flaws(order)
            case _ if number == 1 or not (isinstance(step, Pause) or _is_call_or_event(order)):
                yield f"step {number} is not a step of an authorization case"


def _scene_flaws(order: Json) -> Iterator[str]:
    found = [*_list_flaws(order, "auth", Setting), *_list_flaws(order, "server", Habit)]
    yield from found
    if not found and not Scene.of(order).is_coherent:
        yield "one of the server's habits takes away what another is about"


def _list_flaws(order: Json, key: str, kind: Iterable[Habit] | Iterable[Setting]) -> Iterator[str]:
    """The list must hold known phrases, no two of which are of one group."""
    if not isinstance(phrases := order.get(key, []), list):
        yield f'"{key}" is not a list'
        return
    groups, by_group = {one.value: one.group for one in kind}, dict[str, str]()
    for phrase in phrases:
        if not isinstance(phrase, str) or phrase not in groups:
            yield f'"{key}" has the unknown phrase {encode(phrase).decode():.80}'
        elif groups[phrase] in by_group:
            yield f'"{key}" cannot have both "{by_group[groups[phrase]]}" and "{phrase}"'
        else:
            by_group[groups[phrase]] = phrase


def _is_call_or_event(order: Json) -> bool:
    match order:
        case {"event": str(name), **rest}:
            return not rest and name in [*Event]
        case {"op": str(op), "times": int(times), **rest}:
            return not rest and op in CALLS and 1 < times <= _MOST_AT_ONCE
        case {"op": str(op), **rest}:
            return not rest and op in (*CALLS, CONNECT, CLOSE)
    return False


def features_of(case: Case) -> Iterator[str]:
    """What a reference client must list in its `ready` line before it is given this case."""
    for scene in (Scene.of(step.message) for step in case.sends):
        yield from (feature for setting, feature in _FEATURES.items() if setting in scene)
        # Some SDKs leave these two to the caller, who is our own adapter.
        yield from ["state"] * (scene.habit("state") is not None)
        yield from ["errors"] * (Habit.DENIED in scene and scene.habit("iss") is not None)
