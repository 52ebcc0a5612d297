"""Ways to spell the headers of a correct request that leave its meaning as it is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from hypothesis_mcp.case import Case, Http, Send, Step
from hypothesis_mcp.case.headers import (
    CHUNKED,
    JSON,
    NAME,
    SESSION,
    SSE,
    is_wrapped,
    standard_headers,
    wrapped,
)
from hypothesis_mcp.generate.relations import Form, in_forms, telling_params
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import ABSENT, Json, get

Headers = list[tuple[str, str]]
Spelling = Callable[[Headers], Iterable[tuple[str, str]]]
"""From a correct client's headers, those that are sent in place of their namesakes, or besides."""

OWN_SESSION = (SESSION, "$SESSION")


def _only(name: str, value: str) -> Spelling:
    return lambda usual: [(name, value)]


FRAMINGS: tuple[Spelling, ...] = (
    lambda usual: [(name.lower(), value) for name, value in usual],
    lambda usual: [(name.upper(), value) for name, value in usual],
    reversed,
    _only(*CHUNKED),
    _only("Connection", "close"),
)
"""These suit a request of any kind."""
_VALUES: tuple[Spelling, ...] = (
    _only("Accept", f"{SSE},{JSON}"),
    _only("Accept", f"{JSON};q=0.9, {SSE} ; q=1"),
    _only("Accept", f"{JSON}, {SSE}".title()),
    _only("Content-Type", f"{JSON};charset=UTF-8"),
    _only("Content-Type", f'{JSON} ; charset="utf-8"'),
    _only("Content-Type", JSON.title()),
    lambda usual: [(name, wrapped(value)) for name, value in usual if name == NAME and not is_wrapped(value)],
)


def respelled(s: Scenes, step: Send, spelling: Spelling) -> Send:
    """The headers that a step already has of its own stay."""
    own = step.http or Http()
    usual = standard_headers(s.revision, step.message, s.catalog)[not step.data :]
    headers = (*own.headers, *spelling(usual))
    return replace(step, http=replace(own, headers=headers)) if headers else step


def _form(s: Scenes, spelling: Spelling) -> Form:
    def form(plain: Send) -> list[Step]:
        step = respelled(s, plain, spelling)
        return [step] if step.http else []

    return form


def equivalent_headers(s: Scenes) -> Iterator[Case]:
    """Every spelling, on a request with few headers and on those that have more."""
    requests: list[tuple[str, Json]] = [(get(s.harmless().message, "method"), ABSENT)]
    for method in ("tools/call", "prompts/get"):
        requests += [(method, telling_params(s, method, name)) for name in s.catalog.handlers(method)[:1]]
    requests += [("resources/read", {"uri": uri}) for uri in list(s.catalog.uris)[:1]]
    session = [] if s.modern else [_only(SESSION.upper(), OWN_SESSION[1])]
    for method, params in requests:
        for spellings in ((*FRAMINGS, *session), _VALUES):
            yield replace(in_forms(s, method, params, [_form(s, one) for one in spellings]), transport="http")
