"""Make text from a target or a user safe to show."""

import unicodedata

from hypothesis_mcp.spec.revisions import REVISIONS

# Controls, format characters such as bidirectional overrides, surrogates, and line separators.
_UNSAFE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}


def inert(text: str, keep: str = "") -> str:
    """The text with each character that could act on a terminal or a parser written as an escape."""
    if text.isascii() and text.isprintable():
        return text
    unsafe = {char for char in text if unicodedata.category(char) in _UNSAFE and char not in keep}
    return "".join(ascii(char)[1:-1] if char in unsafe else char for char in text)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "..."


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(revisions: tuple[str, ...]) -> str:
    """Revisions as a range where they leave no gap."""
    between = tuple(r for r in REVISIONS if revisions and revisions[0] <= r <= revisions[-1])
    if len(revisions) > 2 and between == revisions:
        return f"{revisions[0]} to {revisions[-1]}"
    return ", ".join(revisions)


def few(names: tuple[str, ...], most: int = 3) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
