"""The ledger of clauses is complete, and says of each rule only what holds."""

import json
from collections import Counter

import count_clauses
import pytest
import write_clauses_doc

from hypothesis_mcp.spec.clauses import TASKS_EXTENSION
from hypothesis_mcp.spec.revisions import V2024_11_05
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.ledger.entries import LEVELS, entries, extension_groups, parse
from mcp_skew.oracle.rules import RULES

EVERY_ENTRY = entries(with_extensions=True)


def test_the_ledger_accounts_for_each_keyword_of_the_specification(spec_dir):
    """The counts are the committed ones. A checkout that has the pages is counted again too."""
    counted = json.loads(count_clauses.COUNTS.read_text())
    if (spec_dir / "docs" / "specification").is_dir():
        assert count_clauses.count(spec_dir) == counted, "run scripts/count_clauses.py"
    listed = {}
    for keyword, clause in (one for entry in entries() for one in entry.statements):
        listed.setdefault(f"{clause.revision} {clause.where}", Counter())[keyword] += 1
    assert listed == counted


def test_the_ledger_accounts_for_each_keyword_of_the_tasks_extension_apart_from_the_core():
    (group,) = extension_groups()
    counted = json.loads(count_clauses.TASKS_COUNTS.read_text())
    listed = {heading: Counter() for heading in counted}
    for keyword, clause in (one for entry in group.entries for one in entry.statements):
        listed[clause.url.removeprefix(f"{TASKS_EXTENSION}#")][keyword] += 1
    assert listed == counted
    assert [entry for entry in group.entries if entry in entries()] == []


def test_each_entry_has_one_status():
    for entry in EVERY_ENTRY:
        assert not (entry.not_visible and (entry.rules or entry.not_yet)), entry.text
        lacking = (entry.lacks_rule(role, revision) for role in entry.binds.roles for revision in entry.at)
        assert not (entry.rules and entry.not_yet) or any(lacking), entry.text
        for role in entry.not_visible_for:
            assert entry.binds == "both", entry.text
            assert {RULES[name].role for name in entry.rules} == {*Role} - {Role(role)}, entry.text
        assert entry.rules or not (entry.in_part or entry.only_with), entry.text
        assert entry.transport in (None, *Transport), entry.text


# Only an exploit payload could show a breach of this, and the harness sends none.
MUSTS_WITHOUT_A_RULE = ["A `file://` URI cannot lead out of the folders that are served."]


def test_each_must_that_is_visible_on_the_wire_has_a_rule():
    lacking = [
        entry
        for entry in EVERY_ENTRY
        if entry.level == "MUST"
        and any(entry.lacks_rule(role, revision) for role in entry.binds.roles for revision in entry.at)
    ]
    assert sorted(entry.text for entry in lacking) == sorted(MUSTS_WITHOUT_A_RULE)
    assert [entry.text for entry in lacking if not entry.not_yet] == []


def test_a_clause_is_repeated_only_on_its_own_revisions_and_at_its_own_level():
    for entry in EVERY_ENTRY:
        assert all(one.level is entry.level and one.clause.revision in entry.at for one in entry.repeats), (
            entry.text
        )


def test_each_named_rule_holds_for_a_role_transport_and_revision_of_its_clause():
    for entry in EVERY_ENTRY:
        for rule in (RULES[name] for name in (*entry.rules, *entry.only_with)):
            assert rule.role in entry.binds.roles, (rule.name, entry.text)
            assert rule.transport is None or entry.transport in (None, rule.transport), (
                rule.name,
                entry.text,
            )
            assert any(map(rule.on, entry.at)), (rule.name, entry.text)


def test_a_checked_clause_has_a_rule_on_each_of_its_revisions():
    for entry in (one for one in EVERY_ENTRY if one.rules):
        assert [r for r in entry.at if not any(entry.rules_for(role, r) for role in Role)] == [], entry.text


def claims(rule):
    """Each revision and transport on which a rule says that it rests on a keyword, with that keyword's level."""
    transports = [rule.transport] if rule.transport else list(Transport)
    found = (
        (r, transport, rule.on(r, transport).strength.basis)
        for r in rule.terms
        for transport in transports
        if transport != Transport.SSE or r == V2024_11_05
    )
    return [claim for claim in found if claim[-1] in LEVELS]


def test_a_rule_claims_only_a_keyword_that_a_clause_has():
    unfounded = [
        (rule.name, revision, transport, level)
        for rule in RULES.values()
        for revision, transport, level in claims(rule)
        if not any(
            rule.name in entry.rules
            and entry.level is level
            and entry.applies(rule.role, revision, [transport])
            for entry in EVERY_ENTRY
        )
    ]
    assert unfounded == [], "name the rule in its clause's entry, or give it another basis"


ENTRY = """
title = "Pets"
[[clause]]
text = "A cat purrs."
keyword = "SHALL"
binds = "both"
at."2024-11-05" = "cats"
at."2025-03-26 to 2025-11-25" = "pets#cats"
"""


def test_an_entry_spans_runs_of_revisions():
    (entry,) = parse(ENTRY).entries
    assert [(r, at.where) for r, at in entry.at.items()] == [
        ("2024-11-05", "cats"),
        *((revision, "pets#cats") for revision in ("2025-03-26", "2025-06-18", "2025-11-25")),
    ]
    assert (entry.level, entry.binds.roles) == ("MUST", tuple(Role))


@pytest.mark.parametrize(("old", "new"), [("text", "txet"), ("both", "cats"), ("2025-11-25", "2025-11-26")])
def test_a_mistyped_entry_is_refused(old, new):
    with pytest.raises((TypeError, ValueError), match=new if new != "2025-11-26" else None):
        parse(ENTRY.replace(old, new))


def test_the_page_is_current_and_has_a_row_for_each_entry():
    page = write_clauses_doc.render()
    assert (count_clauses.COUNTS.parents[2] / "docs/reference/clauses.md").read_text() == page
    assert sum("](https://" in line for line in page.splitlines()) == len(EVERY_ENTRY)


def test_the_page_says_which_side_of_a_clause_has_no_rule():
    (entry,) = parse(ENTRY + 'rules = ["ping-empty"]\nnot_yet = "Cats hide."').entries
    assert (
        write_clauses_doc.status(entry) == "Checked by `ping-empty`. Not yet checked for a client. Cats hide."
    )
