"""The mode `low-level` of the Python families adds no fault, and leaves out only what a release cannot say."""

import json

import pytest

from hypothesis_mcp.jsontext import get
from mcp_skew.cli import main
from mcp_skew.model.variant import Transport
from mcp_skew.reference.declaration import declaration
from reference.playing import departures, played

pytestmark = [pytest.mark.sdk, pytest.mark.xdist_group("low-level")]

MODE = "low-level"
SLASH = "an item of resources/list alters /uri"
SLASH_IN_CONTENTS = "the result of resources/read alters /contents/*/uri"
DEPARTURES = {
    ("mcp==1.2.0", Transport.STDIO): {SLASH, SLASH_IN_CONTENTS},
    ("mcp==1.30.0", Transport.HTTP): {SLASH, SLASH_IN_CONTENTS},
    ("mcp==2.4.1", Transport.STDIO): {
        "fails | a variable left out",
        "the server's result loses /capabilities/experimental",
    },
    ("fastmcp==4.2.12", Transport.STDIO): {
        SLASH,
        "an item of prompts/list alters /arguments/*/description",
        "resource:https://docs.invalid | fails",
        "tool:need_link | alters the error that its handler raises",
    },
}
# Of the members. The items that are left out are the typed tools, and what needs a later revision or UriTemplate.
OMITTED = {
    ("mcp==1.30.0", Transport.HTTP): {
        "/server/caching",
        "/server/capabilities/extensions",
        "/server/fixedLists",
        "/server/methods",
        "/server/results",
        "/server/serverInfo/description",
        "/server/serverInfo/title",
        "/tools/errand/task/pollInterval",
        "/tools/errand/task/ttl",
    },
    ("mcp==2.4.1", Transport.STDIO): {"/server/fixedLists", "/tools/errand/task"},
}


def named(key):
    return "-".join(key)


@pytest.mark.parametrize("key", DEPARTURES, ids=named)
def test_a_release_departs_only_as_listed(key):
    assert departures(played(key[0], MODE, key[1])) == DEPARTURES[key]


@pytest.mark.parametrize("key", OMITTED, ids=named)
def test_a_release_omits_only_the_members_listed(key):
    omitted = played(key[0], MODE, key[1])[0].target.profile.omitted
    assert {one for one in omitted if one.count("/") > 2 or one.startswith("/server")} == OMITTED[key]


def test_the_newest_release_omits_only_typed_tools_and_tasks():
    omitted = played("mcp==2.4.1", MODE, Transport.STDIO)[0].target.profile.omitted
    omitted = set(omitted) - {"/server/fixedLists"}
    left_out = [declaration().tools[one.split("/")[2]] for one in omitted if one.count("/") == 2]
    assert all("examples" in tool or "task" in tool for tool in left_out)
    assert all(one.startswith("/tools/") for one in omitted)


@pytest.mark.parametrize("key", [key for key in DEPARTURES if key[0] != "mcp==1.2.0"], ids=named)
def test_lists_have_pages_of_three_and_their_changes_are_seen(key):
    results = played(key[0], MODE, key[1])
    pages = (x.result for result in results for x in result.view.results("tools/list"))
    assert max(len(get(page, "tools")) for page in pages) == 3
    exercised = {rule for result in results for rule in result.judgement.exercised}
    assert {"cursor-stable", "changes-delivered"} <= exercised


@pytest.mark.parametrize("transport", Transport)
def test_a_release_without_pages_lacks_the_mode(transport, tmp_path):
    report = tmp_path / "report.json"
    options = ["--mode", MODE, "--transport", transport, "--workers", "1", "--report", str(report)]
    assert main(["run", "fastmcp==2.14.7", "--no-settings", *options]) == 2
    (target,) = json.loads(report.read_text())["targets"]
    over = " over sse" if transport is Transport.SSE else ""
    assert f"it has no mode {MODE}{over}" in target["notes"]
