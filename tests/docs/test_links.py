"""Every link in the manual, and every mention of a page in the source, leads somewhere."""

import re

import pytest

from docs.pages import PAGES, ROOT, anchors, links

SOURCES = ("fuzz", "strategies", "scripts", "schemas", "benchmarks", "tests", ".github", ".ci")
# The two exceptions are a folder of the specification and a value in a test.
MENTION = re.compile(rb"(?<![\w/.-])docs/(?!specification/|readme\.md)[\w/-]+\.(?:md|png|json)(?:#[\w-]+)?")


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert [link for link in set(links(page)) if not resolves(link, page)] == []


def test_a_missing_page_or_heading_does_not_resolve():
    index = ROOT / "docs/README.md"
    assert resolves("reference/commands.md#exit-status", index)
    assert not resolves("reference/commands.md#no-such-heading", index)
    assert not resolves("commands.md", index)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link for link in links(index)}
    assert set(PAGES) - listed == {ROOT / "README.md", index}


def test_pages_that_the_source_names_exist():
    files = [*ROOT.glob("*"), *(one for folder in SOURCES for one in (ROOT / folder).rglob("*"))]
    mentions = {
        (str(file.relative_to(ROOT)), found.decode())
        for file in files
        if file.is_file() and not {"node_modules", "__pycache__"} & {*file.parts}
        for found in MENTION.findall(file.read_bytes())
    }
    assert mentions
    assert {one for one in mentions if not resolves(one[1], ROOT / "README.md")} == set()
