"""Long repetitive input, at two sizes, which shows a pattern or parser whose time grows faster than its input.

Most of it is a near miss: it fits up to its last characters, so that a matcher which backtracks tries everything.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, cycle, pairwise
from typing import Final

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.headers import JSON, LAST_EVENT, METHOD, NAME, SESSION, SSE, VERSION, wrapped
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.templates import plain_values
from hypothesis_mcp.jsontext import Json, Path, put
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.shapes import choices, properties
from hypothesis_mcp.uri_template import EXPRESSION, expand

SHORT: Final = 1_800
GROWTH: Final = 8
"""The long form is this many times the short one, and so still fits the 16 KiB that servers allow for headers."""

# What names, words, numbers, lists and nested text are made of.
_UNITS = ("a", " ", "a.", "0", "a,", "a-", "[")
_MISFIT = "\n!"
# Between them, these characters end a variable under every operator.
_URI_MISFIT = "/&?#\n!"
_MOST_EXPRESSIONS = 3
_MOST_ARGUMENTS = 2

Sized = Callable[[int], str]
"""From a length, a text of about that length."""


def _run(unit: str, before: str = "", after: str = _MISFIT) -> Sized:
    return lambda length: before + unit * (length // len(unit)) + after


def is_ladder(case: Case) -> bool:
    """True if a step is followed by a far longer one, as in these cases. Such a case has its time measured."""

    def size(step: Send) -> int:
        return len(step.data) + sum(len(value or "") for _, value in (step.http or Http()).headers)

    sizes = map(size, case.sends) if len(case.steps) > 1 and case.role == "server" else ()
    return any(short >= SHORT and 4 * short < long < 2 * GROWTH * short for short, long in pairwise(sizes))


def _ladder(s: Scenes, method: str, params: Json, texts: Iterable[tuple[Path, Sized]]) -> Case:
    ids = count(1)
    sized = ((path, text(length)) for path, text in texts for length in (SHORT, SHORT * GROWTH))
    return s.case(*(s.send(method, put(params, path, text), next(ids)) for path, text in sized))


def repetitive(s: Scenes) -> Iterator[Case]:
    """One case for each template, for each handler that takes text, and for each other place where text is matched."""
    catalog = s.catalog
    for template in catalog.templates:
        if texts := [(("uri",), text) for text in _uris(template)]:
            yield _ladder(s, "resources/read", {}, texts)
    places: list[tuple[str, Json, Path]] = [
        (method, {}, ("name",)) for method in ("tools/call", "prompts/get")
    ]
    places += [("resources/read", {}, ("uri",)), *((method, {}, ("cursor",)) for method in LISTS)]
    places += [("completion/complete", asked, ("argument", "value")) for asked in catalog.completions()[:1]]
    units = cycle(_UNITS)
    for method, params, path in places:
        before = "memo://" if path == ("uri",) else ""
        # The four lists commonly share the code that reads a cursor.
        runs = 1 if method in LISTS else 3
        yield _ladder(s, method, params, [(path, _run(next(units), before)) for _ in range(runs)])
    for method in ("tools/call", "prompts/get"):
        for name in catalog.handlers(method):
            if arguments := list(_arguments(catalog.arguments(method, name), units)):
                yield _ladder(s, method, catalog.least_params(method, name), arguments)


def _arguments(schema: Json, units: Iterator[str]) -> Iterator[tuple[Path, Sized]]:
    """Every unit for an argument that is known to be matched, and the next in turn for any other."""
    members = {
        key: one for key, one in properties(schema).items() if isinstance(one, dict) and not choices(one)
    }
    texts = [key for key, one in members.items() if one.get("type") == "string"]
    matched = [key for key in texts if members[key].keys() & {"pattern", "format"}]
    for key in matched[:_MOST_ARGUMENTS] or texts[:1]:
        for unit in _UNITS if matched else [next(units)]:
            yield ("arguments", key), _run(unit)


def _uris(template: str) -> Iterator[Sized]:
    """A run in each variable: of a list's separator, and of what may come next, which a variable may also hold."""
    values, expressions = plain_values(template), list(EXPRESSION.finditer(template))
    for index, found in enumerate(expressions[:_MOST_EXPRESSIONS]):
        before, after = (expand(part, values) for part in (template[: found.end()], template[found.end() :]))
        if index == 0:
            yield _run("a", before, after)
        # The first character of an expansion is its operator's separator, if it has one.
        separators = (",", after[:1], expand(found[0], values)[:1].replace("?", "&"))
        for separator in dict.fromkeys(one for one in separators if one and not one.isalnum()):
            yield _run(separator + "a", before, _URI_MISFIT)


def repetitive_headers(s: Scenes) -> Iterator[Case]:
    """One case for each header that a server parses."""
    lists = (
        _run(" ", "a", "!"),
        _run("a,", after='"'),
        _run(";a=b", JSON, ";"),
        _run("\\a", f'{JSON};a="', ""),
    )
    words = (_run("a", after="!"), _run("0-", after="!"))
    encoded = (_run("YWFh", wrapped("")[:-2], "!?="), _run("?=", wrapped("")[:-2], "!"))
    texts: dict[str, tuple[Sized, ...]] = {
        "Accept": (*lists, _run(f"{SSE};q=0.1, ", after=JSON)),
        "Content-Type": lists,
        "Origin": (_run("a.", "http://", "invalid"), _run("0", "http://a.invalid:", "!")),
        VERSION: words,
        **({METHOD: encoded, NAME: encoded} if s.modern else {SESSION: words, LAST_EVENT: words}),
    }
    for name, own in texts.items():
        values = (text(length) for text in own for length in (SHORT, SHORT * GROWTH))
        steps = (s.harmless(id, http=Http(headers=((name, value),))) for id, value in enumerate(values, 1))
        yield Case(s.revision, tuple(steps), label=f"a long {name}", transport="http")
