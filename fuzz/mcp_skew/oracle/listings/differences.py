"""What the walk finds: a difference, and the site that it is at."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, Path
from mcp_skew.oracle.listings.arms import Arm
from mcp_skew.oracle.listings.change import Kind
from mcp_skew.oracle.listings.nodes import Node, Place, written

_SKETCHED = 8


class Topic(Enum):
    VALUES = auto()
    """Which values are accepted. The kind is narrowed, widened, or altered for both at once."""
    MEMBER = auto()
    """A member that only one side declares."""
    NOTE = auto()
    UNREAD = auto()


class Step(NamedTuple):
    """From an object or array to one value in it."""

    old: Arm
    new: Arm
    key: str | int


@dataclass(frozen=True)
class Site:
    """One value, as the two schemas see it."""

    old: Place
    new: Place
    path: Path = ()
    route: tuple[Step, ...] = ()
    name: str = ""
    """What a reader calls the value, such as `edits[].text`."""
    is_object: bool = False
    """True if only objects count, whatever else the schemas allow."""
    is_renamed: bool = False
    """True at and below a renamed member, where the generated titles follow the name."""
    default_is_moot: bool = False
    """True for a member that is required on one side only, where a default means nothing."""

    def inner(self, step: Step, old: Place, new: Place, path: Path, suffix: str) -> "Site":
        name = (self.name + suffix) if self.name else suffix.removeprefix(".")
        return Site(old, new, self.path + path, (*self.route, step), name, is_renamed=self.is_renamed)


@dataclass(frozen=True)
class Difference:
    topic: Topic
    kind: Kind
    keyword: str
    site: Site
    old: Json = ABSENT
    new: Json = ABSENT
    """What each side has for the keyword, to be shown."""
    old_arms: tuple[Arm, ...] = ()
    new_arms: tuple[Arm, ...] = ()
    """The arms that differ, in which to look for a witness."""
    lost: tuple[Json, ...] = ()
    gained: tuple[Json, ...] = ()
    """The listed values that only one side accepts."""
    member: str | None = None

    @property
    def path(self) -> Path:
        return self.site.path + ((self.keyword,) if self.member is None else ("properties", self.member))


def effect(narrows: object, widens: object) -> Kind:
    return Kind.ALTERED if narrows and widens else Kind.NARROWED if narrows else Kind.WIDENED


def presence(before: object, after: object) -> Kind:
    return Kind.ALTERED if before and after else Kind.REMOVED if before else Kind.ADDED


def one_or_all(values: list[Json]) -> Json:
    return ABSENT if not values else values[0] if len(values) == 1 else values


def sketch(place: Place, depth: int = 2) -> Json:
    """The top few levels of a place's constraints as JSON, to be shown."""

    def inner(node: Node) -> Json:
        return sketch((node.target,), depth - 1) if depth else "..."

    shown: dict[str, Json] = {}
    for node in place:
        # Several levels of a wide schema would be millions of values, of which a few are shown.
        rules = {key: _first_few(value) for key, value in node.target.rules.items()}
        shown |= {key: written(value, inner) for key, value in rules.items()} | node.target.unread
    if isinstance(types := shown.get("type"), list):
        shown["type"] = one_or_all(types) if types else types
    return shown


def _first_few(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: value[name] for name in list(value)[:_SKETCHED]}
    return value[:_SKETCHED] if isinstance(value, list) else value
