"""Cases that say one request in several equivalent forms, to which a server owes one answer.

Each sends the plain form twice, then the other forms, then the plain form again. So the trace itself shows
whether the answer varies of its own accord.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle
from string import ascii_lowercase

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, Pause, Send, Step
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.generate import templates
from hypothesis_mcp.generate.compiler import TEXT
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import ABSENT, STRING, Json, encode, get, put, walk
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.shapes import properties

Form = Callable[[Send], Sequence[Step]]
"""From a plain request, the steps that say it in another way. None of them if it has no such form."""

_UNKNOWN_MEMBER = never_issued("-from-the-schema")
# Keywords that rule out no value of their type.
_NOTES = {"type", "title", "description", "default", "examples"}


def _rewritten(plain: Send, write: Callable[[Json], bytes]) -> list[Step]:
    """`jsonrpc` and `id` stay as they are, as a shared connection finds the id by that pattern."""
    head = {name: plain.message[name] for name in ("jsonrpc", "id")}
    rest = {name: value for name, value in plain.message.items() if name not in head}
    return [replace(plain, data=encode(head)[:-1] + b"," + write(rest)[1:])]


def _reversed(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _reversed(value[name]) for name in reversed(value)}
    return list(map(_reversed, value)) if isinstance(value, list) else value


def reordered(plain: Send) -> list[Step]:
    head = {name: plain.message[name] for name in ("jsonrpc", "id")}
    rest = {name: value for name, value in _reversed(plain.message).items() if name not in head}
    return [plain.saying(rest | head)]


def spaced(plain: Send) -> list[Step]:
    def write(rest: Json) -> bytes:
        text = json.dumps(rest, separators=(" ,\t", " : "), ensure_ascii=False)
        return text.encode(errors="backslashreplace")

    return _rewritten(plain, write)


def escaped(plain: Send) -> list[Step]:
    """Each slash, each character outside ASCII, and the first letter of each string but the method's name."""

    def escape(found: re.Match[bytes]) -> bytes:
        text = found[0].replace(b"/", b"\\/")
        if not text[1:2].isalpha() or found[0] == encode(plain.message["method"]):
            return text
        return b'"\\u%04x%b' % (text[1], text[2:])

    return _rewritten(
        plain, lambda rest: STRING.sub(escape, json.dumps(rest, separators=(",", ":")).encode())
    )


def _with_id(new: Callable[[int], Json]) -> Form:
    return lambda plain: [plain.saying(plain.message | {"id": new(plain.message["id"])})]


def _with_unknown_member(*path: str) -> Form:
    return lambda plain: [plain.saying(put(plain.message, (*path, _UNKNOWN_MEMBER), "a"))]


def without_empty_arguments(plain: Send) -> list[Step]:
    place = ("params", "arguments")
    return [plain.saying(put(plain.message, place, ABSENT))] if get(plain.message, *place) == {} else []


def with_empty_params(plain: Send) -> list[Step]:
    return [] if "params" in plain.message else [plain.saying(plain.message | {"params": {}})]


def split(plain: Send) -> list[Step]:
    """Inside a character if one has several bytes, and otherwise before the last brace."""
    wide = re.search(rb"[\xc0-\xff]", plain.data)
    cut = wide.end() if wide else -1
    return [Send(plain.data[:cut], newline=False), Pause(2), Send(plain.data[cut:])]


_IDS = (_with_id(str), _with_id(lambda id: -id), _with_id(lambda id: f"id{id}"))
_ADDITIONS = (_with_unknown_member("params"), _with_unknown_member("params", "_meta"))
_ONE_MESSAGE = (reordered, spaced, escaped, without_empty_arguments, with_empty_params, *_ADDITIONS, *_IDS)


def _after_traffic(s: Scenes) -> list[Form]:
    """One form for each kind of message that has nothing to do with the request."""

    def after(traffic: Callable[[Send], Send]) -> Form:
        return lambda plain: [traffic(plain), plain]

    def other_request(plain: Send) -> Send:
        id = str(plain.message["id"] + 50)
        return (
            s.send("tools/list", id=id)
            if plain.data == s.harmless(plain.message["id"]).data
            else s.harmless(id)
        )

    return [
        after(other_request),
        after(lambda plain: s.send("no/such", id=plain.message["id"] + 50)),
        after(lambda plain: s.send("notifications/absent")),
        after(lambda plain: s.cancel(987654)),
    ]


def in_forms(s: Scenes, method: str, params: Json, forms: Iterable[Form]) -> Case:
    plains = (s.send(method, params, id) for id in count(1))
    first = next(plains), next(plains)
    return s.case(*first, *(step for form in forms for step in form(next(plains))), next(plains))


def by_method(s: Scenes, requests: Iterable[tuple[str, Json]]) -> Iterator[Case]:
    """Every form of each request. Those that HTTP lacks, or that a server may die of, have cases of their own."""
    for method, least in requests:
        params = telling_params(s, method, least["name"]) if s.catalog.handlers(method) else least
        yield in_forms(s, method, params, _ONE_MESSAGE)
        # A list's reply is long, so one of them stands for all here.
        if method not in LISTS or method == "tools/list":
            yield from (in_forms(s, method, params, forms) for forms in ([split], _after_traffic(s)))


def by_item(s: Scenes) -> Iterator[Case]:
    """For each listed item, the forms that its own code could tell apart, and one of the others in turn."""
    for (method, params), other in zip(_items(s), cycle((escaped, *_ADDITIONS, spaced, *_IDS))):
        several = len(params.get("arguments", ())) > 1
        yield in_forms(s, method, params, [without_empty_arguments, *[reordered] * several, other])


def _items(s: Scenes) -> list[tuple[str, Json]]:
    catalog = s.catalog
    named = [(method, name) for method in ("tools/call", "prompts/get") for name in catalog.handlers(method)]
    uris = [*catalog.uris, *map(templates.plain_expansion, catalog.templates)]
    calls = [(method, telling_params(s, method, name)) for method, name in named]
    reads = [("resources/read", {"uri": uri}) for uri in uris]
    return [*(call for call in calls if call[1] not in catalog.slow), *reads]


def telling_params(s: Scenes, method: str, name: str) -> Json:
    """The least params, but with another value for each free argument, so that it shows if two are mixed up."""
    params, members = s.catalog.least_params(method, name), properties(s.catalog.arguments(method, name))
    if not isinstance(params["arguments"], dict):
        return params | {"arguments": {}}
    numbers = count(1)
    for letter, (key, least) in zip(ascii_lowercase, params["arguments"].items(), strict=False):
        if isinstance(member := members.get(key), dict) and member.keys() <= _NOTES:
            if isinstance(least, str):
                params = put(params, ("arguments", key), f"{letter}é\U0001f600")
            elif type(least) is int:
                params = put(params, ("arguments", key), next(numbers))
    return params


def relations(s: Scenes) -> st.SearchStrategy[Case]:
    """A request for any list or listed item, with any text in its arguments, in a few of its forms."""
    requests: list[tuple[str, Json]] = [*((method, {}) for method in LISTS), *_items(s)]
    forms = [*_ONE_MESSAGE, split, *_after_traffic(s)]

    @st.composite
    def case(draw: st.DrawFn) -> Case:
        method, params = draw(st.sampled_from(requests))
        for path, value in walk(params.get("arguments")):
            if isinstance(value, str):
                params = put(params, ("arguments", *path), draw(st.just(value) | TEXT))
        return in_forms(s, method, params, draw(st.lists(st.sampled_from(forms), min_size=1, max_size=4)))

    return case()
