import json
import shutil

import pytest

from harness.wrapping import unwrapped
from mcp_skew.cli import main


def test_explain_a_removed_method(capsys):
    assert main(["explain", "ping"]) == 0
    out = capsys.readouterr().out
    assert "2025-11-25  sent by either side" in out
    assert "2026-07-28  absent" in out
    assert "removed: 2026-07-28 changelog, major change 5" in out


def test_explain_says_where_no_item_names_the_method(capsys):
    main(["explain", "tasks/cancel"])
    assert "major change 6 (covered only indirectly)" in unwrapped(capsys.readouterr().out)


def test_explain_takes_a_findings_id_for_its_rule(capsys):
    assert main(["explain", "resource-not-found-2b101e55"]) == 0
    out = capsys.readouterr().out
    assert "2025-11-25  warning (SHOULD)" in out
    assert (
        "2026-07-28  violation (MUST)\n    https://modelcontextprotocol.io/specification/2026-07-28/server/"
        in out
    )


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["explain", "tools/lst"], "did you mean tools/list"),
        (["run", "--revision", "2020-01-01"], "unknown revision '2020-01-01'"),
        (["run", "--spec", "/absent"], "holds no schema"),
        (["run", "requests==2.0"], "requests"),
        (["run", "--report", "out.txt"], "must end in"),
        (["run", "--cases", "-1"], "whole number"),
        (["run", "--all-releases", "--cmd", "true"], "have no releases"),
        (["run", "--all-releases", "git+file:///absent"], "not a range of releases"),
        (["run", "--time", "nan"], "number of seconds"),
        (["run", "--cases", "1", "--time", "1"], "not allowed with"),
    ],
)
def test_wrong_usage_names_the_cause(capsys, argv, cause):
    try:
        status = main(argv)
    except SystemExit as exit:
        status = exit.code
    assert status == 2
    assert cause in unwrapped(capsys.readouterr().err)


def test_the_official_schemas_agree_with_the_ledger(spec_dir, capsys):
    assert main(["audit", "--spec", str(spec_dir)]) == 0
    assert "tasks/cancel" in capsys.readouterr().out


def test_audit_finds_a_method_that_leaves_a_draft_unexplained(spec_dir, tmp_path, capsys):
    (tmp_path / "2026-07-28").mkdir()
    (tmp_path / "draft").mkdir()
    latest = shutil.copyfile(spec_dir / "schema/2026-07-28/schema.json", tmp_path / "2026-07-28/schema.json")
    schema = json.loads(latest.read_text())
    schema["$defs"]["ClientRequest"]["anyOf"].remove({"$ref": "#/$defs/ListPromptsRequest"})
    (tmp_path / "draft/schema.json").write_text(json.dumps(schema))
    assert main(["audit", "--spec", str(tmp_path)]) == 1
    out = capsys.readouterr().out
    assert "1 unexplained" in unwrapped(out)
    assert "draft  prompts/list" in out
