"""Read the variables back out of a URI, for the forms of RFC 6570 that the reference's templates have."""

import re
from functools import cache
from urllib.parse import unquote

from hypothesis_mcp.uri_template import expand

Variables = dict[str, str | list[str]]

_EXPRESSION = re.compile(r"\{([+#./;?&]?)([^}]*)\}")
_VALUE = r"[\w.~%-]*"
# What comes first, what comes between values, and whether each value has its name.
_FORMS = {
    "": ("", ",", False),
    "+": ("", ",", False),
    "#": ("#", ",", False),
    ".": (".", ".", False),
    "/": ("/", "/", False),
    ";": (";", ";", True),
    "?": ("?", "&", True),
    "&": ("&", "&", True),
}


def keeps_escapes(template: str) -> bool:
    """True if a value's own percent escapes pass into the URI unchanged, so that they cannot be told from ours."""
    return any(operator in ("+", "#") for operator, _ in _EXPRESSION.findall(template))


def holds_delimiter(template: str, value: str) -> bool:
    """True if a value expands to a character that could as well end it. RFC 6570 leaves such a match open."""
    delimiters = {"+": "?#", "#": "?#", ".": "."}
    return any(mark in value for one, _ in _EXPRESSION.findall(template) for mark in delimiters.get(one, ""))


def are_optional(template: str) -> bool:
    """True if the reference's handler can do without the variables."""
    return all(operator in ("?", "&") for operator, _ in _EXPRESSION.findall(template))


@cache
def _pattern(template: str) -> re.Pattern[str]:
    parts, at = [], 0
    for found in _EXPRESSION.finditer(template):
        operator, names = found[1], found[2].split(",")
        first, between, named = _FORMS[operator]
        parts.append(re.escape(template[at : found.start()]))
        at = found.end()
        for index, name in enumerate(names):
            lead = re.escape(between if index else first)
            if named:
                parts.append(rf"(?:[{first}{between}]{name}=?(?P<{name}>{_VALUE}))?")
            elif name.endswith("*"):
                parts.append(rf"{lead}(?P<{name[:-1]}>[\w.~%{between}-]*)")
            else:
                parts.append(f"{lead}(?P<{name}>{'.*?' if operator in ('+', '#') else _VALUE})")
    return re.compile("".join(parts) + re.escape(template[at:]), re.ASCII)


def variables_in(template: str, uri: str, *, decoded: bool = True) -> Variables | None:
    """The values that the template expands to exactly this URI. None if there are none."""
    if not (found := _pattern(template).fullmatch(uri)):
        return None
    raw = {name: value for name, value in found.groupdict().items() if value is not None}
    exploded = {
        names[:-1]: _FORMS[one][1] for one, names in _EXPRESSION.findall(template) if names[-1] == "*"
    }
    values: Variables = {
        name: [unquote(part) for part in value.split(exploded[name])] if name in exploded else unquote(value)
        for name, value in raw.items()
    }
    if expand(template, values) != uri and not (keeps_escapes(template) and expand(template, raw) == uri):
        return None
    return values if decoded else {**raw}
