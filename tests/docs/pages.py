"""Read the manual's pages: their code blocks, commands, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\]\(([^)\s]+)\)")


@dataclass(frozen=True)
class Command:
    line: str
    shown: str = ""
    """The output that the page shows for it. A line of three dots stands for what is left out."""


def blocks(page: Path, language: str) -> list[str]:
    return [text for own, text in _BLOCK.findall(page.read_text()) if own == language]


def commands(page: Path) -> list[Command]:
    """Each line of an `sh` block, and each line of a `console` block that has a prompt, in order."""
    found = []
    for language, text in _BLOCK.findall(page.read_text()):
        if language == "sh":
            found += [Command(line.partition(" #")[0].strip()) for line in text.splitlines()]
        elif language == "console":
            entries = re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]
            found += [Command(*entry.split("\n", 1)) for entry in entries]
    return found


def links(page: Path) -> list[str]:
    """The relative ones."""
    prose = re.sub(r"`[^`\n]*`", "", _BLOCK.sub("", page.read_text()))
    return [one for one in _LINK.findall(prose) if not re.match(r"[a-z]+:", one)]


def anchors(page: Path) -> set[str]:
    """Those that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", _BLOCK.sub("", page.read_text()), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", _LINK.sub("", one)).lower().replace(" ", "-") for one in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}
