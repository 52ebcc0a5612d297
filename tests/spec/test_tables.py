"""Our tables, held against the official schemas and the specification's headings."""

import json
import os
import re
import shutil
from itertools import pairwise

import count_clauses
import pytest
from count_clauses import anchor

from hypothesis_mcp import REVISIONS, Spec, SpecError
from hypothesis_mcp.spec.changelog import LEDGER
from hypothesis_mcp.spec.clauses import JSON_RPC, TASKS_EXTENSION, Clause
from hypothesis_mcp.spec.methods import METHODS, is_notification
from mcp_skew.oracle.ledger.entries import entries
from mcp_skew.oracle.rules import RULES


def anchors(page):
    prose = re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))
    titles = re.findall(r"(?m)^ *#{1,6} +(.+?) *$", prose)
    return [anchor(title) for title in titles]


@pytest.fixture(scope="module")
def unresolved(spec_dir):
    index, pages = spec_dir / "headings.json", spec_dir / "docs" / "specification"
    if index.is_file():
        headings = json.loads(index.read_text())
    elif pages.is_dir():
        headings = {page.relative_to(pages).as_posix(): anchors(page) for page in pages.rglob("*.mdx")}
    else:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{spec_dir} has neither {index} nor {pages}")

    def resolves(clause):
        page, _, heading = clause.where.partition("#")
        if page == JSON_RPC:
            return heading in ("notification", "response_object", "error_object")
        if page == TASKS_EXTENSION:
            return heading in json.loads(count_clauses.TASKS_COUNTS.read_text())
        found = headings.get(f"{clause.revision}/{page}.mdx")
        return found is not None and ("#" not in clause.where or heading in found)

    return lambda named: [(name, c.revision, c.where) for name, c in named if not resolves(c)]


@pytest.mark.parametrize("revision", REVISIONS)
def test_methods_senders_and_results_are_the_official_ones(spec_dir, revision):
    official = Spec(spec_dir)[revision]
    ours = {name: senders for name, method in METHODS.items() if (senders := method.senders(revision))}
    assert ours == official.senders
    for name in ours:
        result = METHODS[name].result
        assert result is None if is_notification(name) else result in official.defs, name


def test_the_ledger_has_one_entry_for_each_change_of_senders():
    changes = []
    for before, after in pairwise(REVISIONS):
        for name, method in METHODS.items():
            old, new = set(method.senders(before)), set(method.senders(after))
            if old != new:
                action = "moved" if old - new and new - old else "added" if new - old else "removed"
                one_side = "+".join(sorted(old ^ new)) if old & new else ""
                changes.append((name, after, action, one_side))
    assert sorted((e.method, e.item.revision, e.action, e.sender or "") for e in LEDGER) == sorted(changes)


def test_method_pages_resolve(unresolved):
    pages = [(m.name, Clause.on(r, m.page)) for m in METHODS.values() for r in REVISIONS if m.senders(r)]
    assert unresolved(pages) == []


def test_ledger_items_resolve(unresolved):
    assert unresolved((entry.method, entry.item.clause) for entry in LEDGER) == []


def test_rule_citations_resolve(unresolved):
    terms = [
        (rule.name, *one)
        for rule in RULES.values()
        for one in (*rule.terms.items(), *rule.http_terms.items())
    ]
    cited = [(name, term.clause(revision)) for name, revision, term in terms]
    assert cited
    assert unresolved(cited) == []


def test_the_headings_of_the_ledger_of_clauses_resolve(unresolved):
    stated = [(entry.text, one.clause) for entry in entries() for one in entry.statements]
    assert unresolved(one for one in stated if not one[1].where.startswith("schema#")) == []


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_definitions_of_the_ledger_of_clauses_resolve(spec_dir, revision):
    """The schema has no page before 2025-06-18, so its headings are held to its definitions."""
    clauses = (one.clause for entry in entries() for one in entry.statements)
    named = {one.where for one in clauses if one.revision == revision and one.where.startswith("schema#")}
    assert named
    assert named - {f"schema#{name.lower()}" for name in Spec(spec_dir)[revision].defs} == set()


def test_a_checkout_is_read_from_its_root_or_its_schema_folder(spec_dir):
    assert Spec(spec_dir).revisions == Spec(spec_dir / "schema").revisions
    assert set(REVISIONS) <= set(Spec(spec_dir).revisions)


@pytest.mark.parametrize(("version", "name"), [("2099-01-01", "2099-01-01"), (None, "draft")])
def test_a_draft_goes_by_the_version_in_its_source(spec_dir, tmp_path, version, name):
    draft = tmp_path / "schema" / "draft"
    draft.mkdir(parents=True)
    shutil.copyfile(spec_dir / "schema" / REVISIONS[-1] / "schema.json", draft / "schema.json")
    if version:
        (draft / "schema.ts").write_text(f'export const LATEST_PROTOCOL_VERSION = "{version}";')
    spec = Spec(tmp_path)
    assert spec.revisions == (name,)
    assert spec[name].has("server/discover", "client")
    assert not spec[name].has("ping", "client")


def test_a_folder_without_schemas_is_named(tmp_path):
    with pytest.raises(SpecError, match="absent holds no schema"):
        Spec(tmp_path / "absent")[REVISIONS[0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"{", "Expecting"), (b"\xff", "decode"), (b"[]", "not an MCP schema"), (b"{}", "not an MCP schema")],
)
def test_a_bad_schema_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / REVISIONS[0]).mkdir()
    (tmp_path / REVISIONS[0] / "schema.json").write_bytes(content)
    with pytest.raises(SpecError, match=rf"schema\.json: .*{cause}"):
        Spec(tmp_path)[REVISIONS[0]]
