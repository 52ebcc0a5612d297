"""The reference's tools whose schemas the SDK derives from types. Each is named after its entry in the data."""

import datetime
import enum
import io
import json
import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired

import anyio
from pydantic import Base64Bytes, BaseModel, Field
from sdk_compat import ALIASED

# Before Python 3.12, pydantic refuses the TypedDict of `typing`.
from typing_extensions import TypedDict

MAX_NAP_MS = 300
# The sum of two integers that parse can be too long to print; this one still fits a double.
MAX_SUM: int = 10**308

Flags = dict[str, bool]


def echo(text: str) -> str:
    return text


def add(a: int, b: int) -> int:
    return max(-MAX_SUM, min(a + b, MAX_SUM))


class Stock(TypedDict):
    item: str
    count: NotRequired[int]


def stock(count: int | None = None) -> Stock:
    return {"item": "widget"} if count is None else {"item": "widget", "count": count}


class Score(TypedDict):
    name: str
    points: int


class Survey(TypedDict):
    agree: bool
    rating: float
    colour: str
    tags: list[str]
    comment: str | None
    scores: list[Score]


def _finite(number: float) -> float:
    # 1e999 is a valid JSON number that parses to infinity, which JSON cannot express.
    return number if math.isfinite(number) else 0.0


def survey(
    agree: bool,
    rating: float,
    tags: list[str],
    colour: Literal["red", "green", "blue"] = "red",
    comment: str | None = None,
    scores: dict[str, int] | None = None,
) -> Survey:
    return {
        "agree": agree,
        "rating": _finite(rating),
        "colour": colour,
        "tags": tags,
        "comment": comment,
        "scores": [{"name": name, "points": points} for name, points in sorted((scores or {}).items())],
    }


async def nap(ms: int = 0) -> str:
    # Most generated numbers are out of range, and sleeping on each would only slow a run.
    ms = ms if 0 <= ms <= MAX_NAP_MS else 0
    await anyio.sleep(ms / 1000)
    return f"Slept {ms} ms."


def _header(name: str) -> Any:
    return Field(json_schema_extra={"x-mcp-header": name})


def route(
    region: Annotated[str, _header("Region")] = "home",
    floor: Annotated[int, _header("Floor")] = 0,
    urgent: Annotated[bool, _header("Urgent")] = False,
) -> str:
    return f"Routed to {region}{f', floor {floor}' if floor else ''}{'!' if urgent else '.'}"


class Address(BaseModel):
    model_config = ALIASED

    post_code: str = Field(alias="postCode")
    floor: int | None = None


class Parcel(BaseModel):
    model_config = ALIASED

    weight_g: int = Field(alias="weightG")
    sender: str = Field("home", alias="from")
    to: Address


def parcel(parcel: Parcel) -> Parcel:
    return parcel


class Node(BaseModel):
    label: str
    children: list["Node"] = []


class Tree(BaseModel):
    root: Node


async def tree(root: Node) -> Tree:
    return Tree(root=root)


class Circle(BaseModel):
    kind: Literal["circle"]
    radius: int


class Square(BaseModel):
    kind: Literal["square"]
    side: int


Shape = Annotated[Circle | Square, Field(discriminator="kind")]


class Figure(BaseModel):
    shape: Shape
    label: int | str


def figure(shape: Shape, label: int | str = 0) -> Figure:
    return Figure(shape=shape, label=label)


class Seat(enum.Enum):
    AISLE = "aisle"
    WINDOW = "window"


class Deck(enum.IntEnum):
    LOWER = 1
    UPPER = 2


@dataclass
class Booking:
    day: datetime.date
    starts: datetime.datetime
    ticket: uuid.UUID
    seat: Seat
    deck: Deck


def booking(
    day: datetime.date,
    starts: datetime.datetime,
    ticket: uuid.UUID,
    seat: Seat = Seat.AISLE,
    deck: Deck = Deck.LOWER,
) -> Booking:
    return Booking(day, starts, ticket, seat, deck)


class Octets(BaseModel):
    data: Base64Bytes
    hex: str


def octets(data: Base64Bytes) -> Octets:
    # Validation would decode the bytes a second time.
    return Octets.model_construct(data=data, hex=data.hex())


def limits(
    schema: Annotated[str, Field(description="One to eight characters.", min_length=1, max_length=8)],
    copy: Annotated[int, Field(description="From 0 to 9.", ge=0, le=9)] = 1,
    title: Annotated[list[str], Field(max_length=2)] = [],  # noqa: B006
) -> dict[str, Any]:
    return {"schema": schema, "copy": copy, "title": title}


def namesakes(dict: bool, self: bool, model_post_init: bool, constructor: bool, toString: bool) -> Flags:
    return {**locals()}


def upload(source: bool | io.BytesIO) -> Flags:
    return {"source": bool(source)}


def anything(options: dict[str, Any], items: list[Any] = []) -> str:  # noqa: B006
    return json.dumps({"options": options, "items": items})


def series(numbers: list[float]) -> list[float]:
    return [_finite(number) for number in numbers]


def tally(counts: dict[str, int], start: Annotated[int, Field(alias="from")] = 0) -> dict[str, int]:
    return {name: add(start, count) for name, count in counts.items()}


def subtree(node: Node) -> Node:
    return node


class Spot(TypedDict):
    at: tuple[int, int]
    name: str | None


def spot(at: tuple[int, int], name: str | None = None) -> Annotated[Spot | None, Field(title="A spot")]:
    return {"at": at, "name": name}


HANDLERS: list[Callable[..., Any]] = [
    echo,
    add,
    stock,
    survey,
    nap,
    route,
    parcel,
    tree,
    figure,
    booking,
    octets,
    limits,
    namesakes,
    upload,
    anything,
    series,
    tally,
    subtree,
    spot,
]
