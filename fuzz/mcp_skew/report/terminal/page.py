"""Lay text out for a terminal of some width.

Any text may be a target's or a user's. It is escaped before it is wrapped, so that what is measured is what
is printed, and no line begins with what a CI runner would take for a command.
"""

import re
import textwrap
from typing import Final

from rich.console import Console
from rich.text import Text

from mcp_skew.report.text import defused, inert

Part = str | tuple[str, str]
"""Text, or text and its style."""

LABEL_WIDTH: Final = 10

_SCREEN_LINES = 24
# In a terminal too narrow to leave this much beside a label, lines overflow.
_LEAST_ROOM = 20
# The indent of a line, and its first column if two spaces or a dash set one apart.
_MARGIN = re.compile(r" *(?:- |\S+(?: \S+)?  +)?")
_PASTED = re.compile(r" *(?:mcp-skew [a-z]+ |\w+://\S+$)")


class _Wrapper(textwrap.TextWrapper):
    # What stays on one line: a word, `code`, or JSON up to the comma before a string. A `::` stays
    # with the word before it, as GitHub reads a command from a line that begins with one.
    wordsep_simple_re = re.compile(r'((?:`[^`]{1,60}`|[^ ,]|,(?!")| +(?=::))+,?)')


def wrapped(text: str, width: int) -> list[str]:
    """A word that is longer than a line, such as a URL or an id, is not broken."""
    wrapper = _Wrapper(max(width, _LEAST_ROOM), break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(escaped(text))


def escaped(text: str) -> str:
    # `defused` leaves a leading `::` if no other follows, but the next part of the line may hold one.
    return re.sub(r"^(\s*):(?=:)", r"\1\\u003a", defused(inert(text)))


class Page:
    def __init__(self, width: int) -> None:
        self.width = width
        self.lines: list[Text] = []

    def __str__(self) -> str:
        return "".join(f"{line.plain}\n" for line in self.lines)

    @property
    def scrolls(self) -> bool:
        """True if the first line is no longer on a small screen, once the prompt is back."""
        return len(self.lines) >= _SCREEN_LINES

    def print(self, console: Console) -> None:
        if self.lines:
            console.print(Text("\n").join(self.lines), soft_wrap=True)

    def line(self, *parts: Part) -> None:
        """One line that is never broken: a command, a URL or a row of a table. No part is read as markup."""
        line = _assembled(parts)
        line.rstrip()
        self.lines.append(line)

    def prose(self, text: str, style: str = "", *, indent: int = 0) -> None:
        self.beside([" " * indent], text, style)

    def beside(self, label: list[Part], text: str, style: str = "") -> None:
        """Text that is wrapped in the room to the right of a label."""
        margin = _assembled(tuple(label)).cell_len
        for index, line in enumerate(wrapped(text, self.width - margin)):
            self.line(*([" " * margin] if index else label), (line, style))

    def field(self, name: str, *values: str, indent: int = 2) -> None:
        """Each value starts a line of its own. Nothing is added if all are empty."""
        for index, value in enumerate(filter(None, values)):
            label = "" if index else f"{name} "
            self.beside([(f"{'':<{indent}}{label:<{LABEL_WIDTH}}", "dim")], value)

    def pasteable(self, *values: str, indent: int = 2) -> None:
        """Commands and URLs, each alone on its line."""
        for value in filter(None, values):
            self.line(" " * indent, (value, "cyan"))

    def message(self, text: str, style: str = "", *, indent: int = 0) -> None:
        """Text that has lines of its own. Each keeps its margin, and a command or a URL stays whole."""
        for line in text.split("\n"):
            margin = _MARGIN.match(line)
            assert margin is not None
            if not line.strip() or _PASTED.match(line):
                self.line(" " * indent, (line, style))
            elif line[margin.end() :] and margin.end() <= self.width // 2:
                self.beside([" " * indent, (margin[0], style)], line[margin.end() :], style)
            else:
                self.prose(line.strip(), style, indent=indent)

    def heading(self, text: str, style: str = "") -> None:
        self.gap()
        self.prose(text, f"bold underline {style}".strip())

    def gap(self) -> None:
        """An empty line, unless there is one already."""
        if self.lines and self.lines[-1]:
            self.line()

    def rule(self) -> None:
        self.gap()
        self.line(("-" * self.width, "dim"))


def _assembled(parts: tuple[Part, ...]) -> Text:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((escaped(text), style) for text, style in styled))
