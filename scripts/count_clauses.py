"""Count the clauses in a checkout of the specification, by revision, page, heading and keyword.

The counts are committed, so that the ledger can be held to them where there is no checkout.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from hypothesis_mcp.spec.revisions import REVISIONS

COUNTS = Path(__file__).resolve().parents[1] / "tests" / "spec" / "clause_counts.json"
TASKS_COUNTS = COUNTS.with_name("tasks_extension_counts.json")

# A keyword in quotation marks is only mentioned, as in the paragraph that defines the keywords.
_KEYWORD = re.compile(
    r'(?<![\w"-])((?:MUST|SHALL|SHOULD)(?: NOT)?|(?:NOT )?RECOMMENDED|REQUIRED)(?![\w"]| NOT")'
)
_EMPHASIS = re.compile(r"\*\*|\b_|_\b")
_CODE = re.compile(r"^[ \t]*(`{3,}).*?^[ \t]*\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"#{1,6} +(.*)")
_ITEM = re.compile(r"( *)(?:[-*]|\d+\.) ")
# A comment that starts a line belongs to the definition after it. An indented one is inside the one before it.
_DEFINITION = re.compile(r"^(?:/\*\*(?:(?!\*/).)*\*/\s*)?export \w+ (\w+)", re.MULTILINE | re.DOTALL)


class Statement(NamedTuple):
    heading: str
    keyword: str
    text: str


class Block(NamedTuple):
    """A paragraph, a row of a table or an item of a list, on one line and without emphasis."""

    heading: str
    text: str
    indent: int | None
    """None unless it is an item of a list."""


def anchor(heading: str) -> str:
    return re.sub(r"[^a-z0-9 -]", "", heading.strip().lower()).replace(" ", "-")


def _blocks(page: str) -> list[Block]:
    blocks: list[Block] = []
    heading, continues = "", False
    for line in _CODE.sub("", page).splitlines():
        text, item = " ".join(_EMPHASIS.sub("", line).split()), _ITEM.match(line)
        if title := _HEADING.match(line):
            heading, text = anchor(title[1]), ""
        elif text and continues and not item and not text.startswith("|"):
            blocks[-1] = blocks[-1]._replace(text=f"{blocks[-1].text} {text}")
        elif text:
            blocks.append(Block(heading, text, len(item[1]) if item else None))
        continues = bool(text)
    return blocks


def _items_under(lead: Block, later: list[Block]) -> list[Block]:
    """The items of the list that a block introduces, without those of the lists within it."""
    floor = -1 if lead.indent is None else lead.indent
    section = (one for one in later if one.heading == lead.heading)
    items = list(takewhile(lambda one: one.indent is not None and one.indent > floor, section))
    return [item for item in items if item.indent == items[0].indent]


def in_page(page: str) -> Iterator[Statement]:
    """Each keyword outside code. One that only introduces a list, as in "Servers MUST:", counts for each item."""
    blocks = _blocks(page)
    for index, block in enumerate(blocks):
        for found in _KEYWORD.finditer(block.text):
            items = _items_under(block, blocks[index + 1 :]) if block.text[found.end() :] == ":" else []
            for text in [f"{block.text} {item.text}" for item in items] or [block.text]:
                yield Statement(block.heading, found[1], text)


def in_schema(source: str) -> Iterator[Statement]:
    """Each keyword in the comments of schema.ts, under the name of its definition."""
    starts = list(_DEFINITION.finditer(source))
    for start, end in zip(starts, [*(one.start() for one in starts[1:]), len(source)], strict=False):
        for comment in re.findall(r"/\*\*(.*?)\*/", source[start.start() : end], re.DOTALL):
            for one in in_page(re.sub(r"^[ \t]*\* ?", "", comment, flags=re.MULTILINE)):
                yield one._replace(heading=start[1].lower())


def statements(checkout: Path, revision: str) -> Iterator[tuple[str, Statement]]:
    """Each statement of a revision, after the name of its page."""
    folder = checkout / "docs" / "specification" / revision
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is missing, so this is not a checkout of the specification")
    for path in sorted(folder.rglob("*.mdx")):
        # The schema's page is made from schema.ts. It repeats inherited members, and the old revisions have none.
        if (page := path.relative_to(folder).with_suffix("").as_posix()) != "schema":
            yield from ((page, one) for one in in_page(path.read_text(encoding="utf-8")))
    source = (checkout / "schema" / revision / "schema.ts").read_text(encoding="utf-8")
    yield from (("schema", one) for one in in_schema(source))


def count(checkout: Path) -> dict[str, dict[str, int]]:
    """By "revision page#heading", how often each keyword is used there."""
    counts: dict[str, Counter[str]] = {}
    for revision in REVISIONS:
        for page, one in statements(checkout, revision):
            counts.setdefault(f"{revision} {page}#{one.heading}".removesuffix("#"), Counter())[
                one.keyword
            ] += 1
    return {place: dict(sorted(keywords.items())) for place, keywords in counts.items()}


def count_tasks_extension(checkout: Path) -> dict[str, dict[str, int]]:
    """By heading, with those that have no keyword. A heading that is repeated is numbered, as GitHub does."""
    page = _CODE.sub("", (checkout / "specification" / "draft" / "tasks.md").read_text(encoding="utf-8"))
    seen: Counter[str] = Counter()
    counts = {}
    for title, body in re.findall(r"^#{1,6} +(.*)\n((?:(?!#{1,6} ).*\n?)*)", page, re.MULTILINE):
        name = anchor(title)
        keywords = Counter(one.keyword for one in in_page(body))
        counts[f"{name}-{seen[name]}" if seen[name] else name] = dict(sorted(keywords.items()))
        seen[name] += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "checkout", type=Path, help="of the modelcontextprotocol/modelcontextprotocol repository"
    )
    parser.add_argument(
        "--tasks", action="store_true", help="the checkout is of modelcontextprotocol/ext-tasks"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: the committed counts")
    args = parser.parse_args()
    args.out = args.out or (TASKS_COUNTS if args.tasks else COUNTS)
    try:
        counts = (count_tasks_extension if args.tasks else count)(args.checkout)
        rows = (f"  {json.dumps(place)}: {json.dumps(row)}" for place, row in counts.items())
        args.out.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    except OSError as error:
        parser.error(str(error))
    print(f"wrote {args.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
