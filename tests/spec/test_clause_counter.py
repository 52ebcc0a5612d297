"""The counter of clauses, on pages that are made up here."""

import json

import count_clauses
import pytest
from count_clauses import count, in_page, in_schema

from hypothesis_mcp import REVISIONS


def keywords(page):
    return [one.keyword for one in in_page(page)]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("Cats **MUST** purr and **SHOULD NOT** bark.", ["MUST", "SHOULD NOT"]),
        ("Cats **MUST\n  NOT** bark, and **SHALL** **NOT** bite.", ["MUST NOT", "SHALL NOT"]),
        ("Cats _MUST_ purr, and *SHALL* nap.", ["MUST", "SHALL"]),
        (
            "Fur is REQUIRED, milk NOT RECOMMENDED, fish RECOMMENDED.",
            ["REQUIRED", "NOT RECOMMENDED", "RECOMMENDED"],
        ),
        (
            "| a | Cats MUST purr | Dogs MUST NOT |\n| b | Mice SHOULD hide | |",
            ["MUST", "MUST NOT", "SHOULD"],
        ),
        ("Cats must purr, and MAY nap.", []),
        ('The words "MUST", "MUST NOT" and "NOT\nRECOMMENDED" are keywords.', []),
        ("The code is FUR_REQUIRED or REQUIRED_FUR, and the sauce MUSTARD.", []),
        ("```text\nCats MUST purr.\n```\nDogs SHOULD sit.\n  ```\n  MUST\n  ```", ["SHOULD"]),
        ("````\n```\nMUST\n```\nMUST\n````", []),
    ],
)
def test_only_a_keyword_in_use_counts(page, expected):
    assert keywords(page) == expected


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("Cats **MUST**:\n\n- purr\n- nap, for\n  hours\n\nDogs:\n\n- bark", ["MUST"] * 2),
        (
            "1. Cats **MUST**:\n   - purr\n     - softly\n   - nap\n2. Dogs **SHOULD**:\n   - sit",
            ["MUST", "MUST", "SHOULD"],
        ),
        ("Cats **MUST** have these:\n\n- fur\n- claws", ["MUST"]),
        ("Cats **MUST**:\n\n## Dogs\n\n- bark\n- sit", ["MUST"]),
        ("Cats:\n\n- **MUST** purr\n- **SHOULD** nap", ["MUST", "SHOULD"]),
    ],
)
def test_a_keyword_that_only_introduces_a_list_counts_for_each_item(page, expected):
    assert keywords(page) == expected


def test_a_keyword_is_under_the_nearest_heading():
    page = "MUST\n## Fur & `Claws`\nMUST\n```sh\n# a comment\n```\nMUST\n#### `_meta` Keys\nMUST"
    assert [one.heading for one in in_page(page)] == ["", "fur--claws", "fur--claws", "meta-keys"]


SCHEMA = """\
export const FUR_REQUIRED = 1;

/**
 * A cat MUST
 * NOT bark.
 */
export interface Cat {
  /** It SHOULD be soft. */
  fur: string;
}

/** A dog MUST sit. */
export type Dog = Cat;
"""


def test_a_comment_of_the_schema_is_under_its_definition():
    assert [one[:2] for one in in_schema(SCHEMA)] == [("cat", "MUST NOT"), ("cat", "SHOULD"), ("dog", "MUST")]


@pytest.fixture
def checkout(tmp_path):
    for revision in REVISIONS:
        files = {
            f"docs/specification/{revision}/pets/cats.mdx": "They MUST eat.\n## Naps\nMUST, MUST and SHOULD",
            f"docs/specification/{revision}/schema.mdx": "## Cat\nA cat MUST NOT bark.",
            f"schema/{revision}/schema.ts": SCHEMA,
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    return tmp_path


def test_a_checkout_is_counted_by_revision_page_and_heading(checkout):
    expected = {
        "pets/cats": {"MUST": 1},
        "pets/cats#naps": {"MUST": 2, "SHOULD": 1},
        "schema#cat": {"MUST NOT": 1, "SHOULD": 1},
        "schema#dog": {"MUST": 1},
    }
    assert count(checkout) == {f"{r} {where}": row for r in REVISIONS for where, row in expected.items()}


def test_the_script_writes_the_counts_and_refuses_what_is_no_checkout(checkout, monkeypatch, capsys):
    out = checkout / "counts.json"
    monkeypatch.setattr("sys.argv", ["count_clauses.py", str(checkout), "--out", str(out)])
    assert count_clauses.main() == 0
    monkeypatch.setattr("sys.argv", ["count_clauses.py", str(checkout / "docs"), "--out", str(out)])
    with pytest.raises(SystemExit, match="2"):
        count_clauses.main()
    assert "not a checkout of the specification" in capsys.readouterr().err
    assert json.loads(out.read_text()) == count(checkout)


def test_a_repeated_heading_of_the_tasks_extension_is_numbered(tmp_path):
    (folder := tmp_path / "specification" / "draft").mkdir(parents=True)
    (folder / "tasks.md").write_text(
        "# Cats\n\n## Reply\n\nIt MUST purr.\n\n## Reply\n\nIt SHOULD NOT bite.\n"
    )
    counted = {"cats": {}, "reply": {"MUST": 1}, "reply-1": {"SHOULD NOT": 1}}
    assert count_clauses.count_tasks_extension(tmp_path) == counted
