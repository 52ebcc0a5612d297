"""Read RFC 6570 URI templates, expand them, and tell whether a URI is an expansion. No template makes these raise."""

import re
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple
from urllib.parse import quote

from uritemplate import URITemplate

EXPRESSION: Final = re.compile(r"\{[^{}]*\}")

Values = Mapping[str, Sequence[str]]
"""A text or a list of texts, by variable. One that is left out is undefined, and expands to nothing."""

# RFC 6570 allows only a length after a colon, and uritemplate raises on the likes of `{file:path}`.
_INVALID_MODIFIER = re.compile(r":(?![0-9]{1,4}[,}])[^,}]*")
_UNRESERVED, _RESERVED = r"\w.~\-", r":/?#\[\]@!$&'()*+,;="
_BARE_PERCENT = "%(?![0-9A-Fa-f]{2})"
_NOT_IN_A_URI = re.compile(f"{_BARE_PERCENT}|[^%{_UNRESERVED}{_RESERVED}]", re.ASCII)
# For each operator: how its expansion begins, and the reserved characters that may stand in it unencoded.
_OPERATORS = {
    "": ("", ","),
    "+": ("", _RESERVED),
    "#": ("#", _RESERVED),
    ".": (".", ","),
    "/": ("/", ",/"),
    ";": (";", ",;="),
    "?": ("?", ",&="),
    "&": ("&", ",&="),
}


class Variable(NamedTuple):
    name: str
    operator: str
    exploded: bool

    @property
    def is_in_query(self) -> bool:
        return self.operator in ("?", "&")


def _operator(expression: str) -> str:
    return expression[1] if expression[1] in _OPERATORS else ""


def _parsed(expression: str) -> URITemplate:
    return URITemplate(_INVALID_MODIFIER.sub("", _encodable(expression)))


def variables_of(template: str) -> list[Variable]:
    return [
        Variable(name, _operator(expression), options["explode"])
        for expression in EXPRESSION.findall(template)
        for parsed in _parsed(expression).variables
        for name, options in parsed.variables
        if name
    ]


def _encodable(text: str) -> str:
    # A lone surrogate has no UTF-8 form to percent-encode.
    return text.encode(errors="replace").decode()


def expand(template: str, values: Values) -> str:
    given = {k: _encodable(v) if isinstance(v, str) else list(map(_encodable, v)) for k, v in values.items()}

    def expanded(found: re.Match[str]) -> str:
        # Under `+` and `#`, uritemplate encodes nothing in a value that already holds one escape.
        text = _parsed(found[0]).expand({**given})
        return _NOT_IN_A_URI.sub(lambda character: quote(character[0]), text)

    return EXPRESSION.sub(expanded, template)


def is_expansion(template: str, uri: str) -> bool:
    """True if a URI has the template's fixed text, and for each expression only what its operator can yield.

    The names of variables are not checked. The time is linear in the URI's length, whatever the template.
    """
    first, *literals = EXPRESSION.split(template)
    ends = [len(first)] if uri.startswith(first) else []
    for expression, literal in zip(EXPRESSION.findall(template), literals, strict=True):
        after = _ends_of(_operator(expression), uri, ends)
        ends = [at + len(literal) for at in after if uri.startswith(literal, at)]
    return len(uri) in ends


def _ends_of(operator: str, uri: str, starts: list[int]) -> list[int]:
    """Each index at which an expansion may end, if it begins at one of `starts`. Both are in order."""
    prefix, reserved = _OPERATORS[operator]
    piece = re.compile(f"[{_UNRESERVED}{reserved}]|%[0-9A-Fa-f]{{2}}", re.ASCII)
    ends, reached = set(starts), -1
    for start in starts:
        if start > reached and uri.startswith(prefix, start):
            ends.add(reached := start + len(prefix))
            while found := piece.match(uri, reached):
                ends.add(reached := found.end())
            # The next start may be the very character that stopped this run.
            reached -= 1
    return sorted(ends)
