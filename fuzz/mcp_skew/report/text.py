"""Make text from a target or a user safe to show."""

import re
import shlex
import unicodedata
from collections.abc import Sequence

from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.variant import DEFAULT_MODE

# Controls, format characters such as bidirectional overrides, surrogates, and line separators.
_UNSAFE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}
# What CI runners obey in a log: ::name:: on GitHub; ##[name], ##vso[ and ##teamcity[ there, on Azure
# and on TeamCity; and GitLab's section markers.
_COLONS = re.compile(r"^([^\S\n]*):(?=:.*::)", re.MULTILINE)
_BRACKETED = re.compile(r"(?<=#)#(?=[A-Za-z]*\[)")
_SECTION = re.compile(r"(section_(?:start|end)):(?=\d)")


def inert(text: str, keep: str = "") -> str:
    """The text with each character that could act on a terminal or a parser written as an escape."""
    if text.isascii() and text.isprintable():
        return text
    unsafe = {char for char in text if unicodedata.category(char) in _UNSAFE and char not in keep}
    return "".join(ascii(char)[1:-1] if char in unsafe else char for char in text)


def defused(text: str) -> str:
    """The text with nothing that a CI runner would take for a command. JSON keeps its meaning."""
    for pattern in (_COLONS, _SECTION):
        text = pattern.sub(r"\1\\u003a", text)
    return _BRACKETED.sub(r"\\u0023", text)


def shell_word(text: str) -> str:
    """Quoted for a shell, in such a way that `defused` has nothing to change."""
    word = _BRACKETED.sub("''#", shlex.quote(text))
    return _SECTION.sub(r"\1'':", word)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "..."


def plural(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("sh") else "s"
    return f"{number:,} {noun}{ending}"


def listed(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def span(revisions: tuple[str, ...]) -> str:
    """Revisions as a range where they leave no gap."""
    between = tuple(r for r in REVISIONS if revisions and revisions[0] <= r <= revisions[-1])
    if len(revisions) > 2 and between == revisions:
        return f"{revisions[0]} to {revisions[-1]}"
    return ", ".join(revisions)


def modes_suffix(modes: tuple[str, ...]) -> str:
    """What follows a finding's transport. It is empty if the default mode alone shows the finding."""
    return "" if modes == (DEFAULT_MODE,) else f" ({', '.join(modes)})"


def few(names: tuple[str, ...], most: int = 3) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
