"""The TypeScript reference server adds no fault: the model finds the SDKs' own departures and no others.

The rest is read by drivers that share no code with the wire layer.
"""

import http.client
import json
import subprocess
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, V2026_07_28, VERSION_KEY
from mcp_skew.model.variant import DEFAULT_MODE, Transport
from mcp_skew.reference.declaration import declaration
from mcp_skew.targets.node.programs import run_npm
from mcp_skew.targets.node.projects import start_project
from reference.playing import departures, played
from targets.building import build

pytestmark = [pytest.mark.sdk, pytest.mark.usefixtures("node")]

OLDEST, V1, V2 = "sdk@1.4.1", "sdk@1.32.3", "server@2.6.0"
LOW_LEVEL = "low-level"
CAPABILITIES = {"sampling": {}, "elicitation": {}}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": CAPABILITIES,
    "clientInfo": {"name": "t", "version": "0"},
}
SAMPLED = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}}

OTHER_DATA = "gives other data than it was meant to"
# The SDK's UriTemplate decodes nothing, matches only the first variable of an expression, keeps the "#" of a
# fragment, and needs every variable of a query to have a value.
TEMPLATES = {
    f"{OTHER_DATA} | a percent escape",
    "resource:memo://cells/{row,column} | fails",
    "fails | a percent escape",
    f"resource:memo://book/one{{#part}} | {OTHER_DATA}",
    f"{OTHER_DATA} | a reserved character",
    "fails | a variable left out",
    "fails | empty text",
}
BARE_ORIGIN = "resource:https://docs.invalid | fails"
NO_ARGUMENTS = {"prompt:review | fails", "tool:stock | fails", "tool:nap | fails"}
# It also expands an expression with several variables without encoding them.
EVERY_RELEASE = {*TEMPLATES, f"{OTHER_DATA} | text beyond printable ASCII"}
DEPARTURES = {
    OLDEST: {
        *EVERY_RELEASE,
        BARE_ORIGIN,
        *NO_ARGUMENTS,
        "tool:upload | inputSchema accepts an invalid value",
    },
    V1: {*EVERY_RELEASE, BARE_ORIGIN, "tool:namesakes | fails"},
    V2: EVERY_RELEASE,
}

TASKS = {name for name, tool in declaration().tools.items() if "task" in tool}
NEVER = {
    *(f"/server/{name}" for name in ("fixedLists", "logLevel", "methods", "numbers", "results")),
    *(f"/tools/announce/announces/{index}/params/_meta" for index in range(4)),
    *(f"/tools/{name}" for name in TASKS),
    "/templates/point",
    "/prompts/review/arguments/0/title",
}
OMISSIONS = {
    V1: {
        *NEVER,
        *("/server/caching", "/tools/route", "/tools/noted/icons"),
        *("/prompts/review/icons", "/prompts/review/_meta"),
        *("/prompts/consult", "/templates/consult"),
    },
    V2: {*NEVER, "/tools/upload", "/tools/diary/notifies/0/params/_meta"},
}


@contextmanager
def started(release, transport=Transport.STDIO, environment=None, mode=DEFAULT_MODE):
    ready = build(f"npm:@modelcontextprotocol/{release}").launch(transport=transport, mode=mode)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        ready.argv, cwd=environment or ready.cwd, env=dict(ready.env), text=True, **pipes
    ) as process:
        limit = threading.Timer(60, process.kill)
        limit.start()
        try:
            yield process
        finally:
            limit.cancel()
            process.kill()


def send(process, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)


def result(process, method, **params):
    send(process, id="mine", method=method, params=params)
    for message in map(json.loads, process.stdout):
        if "method" not in message:
            return message["result"]
        if message["method"] == "sampling/createMessage":
            send(process, id=message["id"], result=SAMPLED)
    pytest.fail(f"the server ended before it answered {method}")


def omissions(release, **options):
    with started(release, **options) as server:
        result(server, "initialize", **HELLO)
        return set(json.loads(result(server, "tools/call", name="omitted")["content"][0]["text"]))


@pytest.mark.parametrize("release", DEPARTURES)
def test_a_release_departs_only_as_listed(release):
    assert departures(played(f"npm:@modelcontextprotocol/{release}")) == DEPARTURES[release]


@pytest.mark.parametrize("release", OMISSIONS)
def test_the_newest_releases_omit_only_what_is_listed(release):
    assert omissions(release) == OMISSIONS[release]


@pytest.mark.parametrize(
    ("release", "more"),
    [(OLDEST, {"tool:reject | alters the error that its handler raises"}), (V1, set()), (V2, set())],
)
def test_the_low_level_departs_only_as_listed(release, more):
    results = played(f"npm:@modelcontextprotocol/{release}", LOW_LEVEL)
    assert departures(results) == TEMPLATES | more
    pages = (x.result for one in results for x in one.view.results("tools/list"))
    assert max(len(page["tools"]) for page in pages) == 3
    exercised = {rule for one in results for rule in one.judgement.exercised}
    assert {"cursor-stable", "changes-delivered", "notifications-delivered"} <= exercised


# Version 2 has tasks only as the extension, in which a tool does not declare them.
TASK_SUPPORT = {f"/tools/{name}/execution" for name in ("botch", "chore", "enquiry", "errand")}


@pytest.mark.parametrize(("release", "more"), [(V1, {"/server/caching"}), (V2, TASK_SUPPORT)])
def test_the_low_level_omits_no_member_that_the_release_has(release, more):
    members = {one for one in omissions(release, mode=LOW_LEVEL) if one.count("/") > 2 or "/server/" in one}
    assert members == {"/server/fixedLists", "/server/logLevel", "/server/numbers", *more}


def test_a_task_runs_on_the_low_level():
    with started(V1, mode=LOW_LEVEL) as server:
        result(server, "initialize", **HELLO | {"protocolVersion": "2025-11-25"})
        task = result(server, "tools/call", name="errand", task={})["task"]
        done = result(server, "tasks/result", taskId=task["taskId"])
        assert (task["status"], done["content"][0]["text"]) == ("working", "Done.")
        assert result(server, "tasks/get", taskId=task["taskId"])["status"] == "completed"


def test_a_form_is_checked_where_the_sdk_leaves_that_to_the_handler():
    meta = {VERSION_KEY: V2026_07_28, CAPABILITIES_KEY: CAPABILITIES}
    with started(V2) as server:

        def is_refused(name):
            given = {"answer": {"action": "accept", "content": {"name": name}}}
            return "isError" in result(
                server, "tools/call", name="ask_user", _meta=meta, inputResponses=given
            )

        assert (is_refused("Ada"), is_refused(7)) == (False, True)


def exchange(url, verb, headers, method="initialize", params=HELLO):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=30)) as connection:
        connection.request(verb, "/mcp", body if verb == "POST" else None, usual | headers)
        return connection.getresponse()


@pytest.mark.parametrize("release", [V1, V2])
def test_http_refuses_a_foreign_origin_only(release):
    with started(release, Transport.HTTP) as server:
        url = server.stdout.readline().strip()
        assert exchange(url, "POST", {}).status == 200
        assert exchange(url, "POST", {"Origin": "http://other.invalid"}).status == 403


def test_an_ended_session_is_not_found():
    with started(V1, Transport.HTTP) as server:
        url = server.stdout.readline().strip()
        session = {"Mcp-Session-Id": exchange(url, "POST", {}).headers["Mcp-Session-Id"]}
        assert exchange(url, "POST", {}, "ping", {}).status == 400
        assert exchange(url, "POST", session, "ping", {}).status == 200
        assert exchange(url, "DELETE", session).status == 200
        assert exchange(url, "POST", session, "ping", {}).status == 404


def test_a_release_without_http_says_so():
    with started(OLDEST, Transport.HTTP) as server:
        assert server.stdout.readline() == "unsupported\n"


def test_a_draft_of_2_0_serves_the_handshake_era(tmp_path):
    """A pre-release stands in for the commits of its time. It is too old to be a target by itself."""
    start_project(tmp_path)
    draft = [f"@modelcontextprotocol/{name}@2.0.0-alpha.2" for name in ("server", "node")]
    companions = ["zod@4", "@cfworker/json-schema@4"]
    run_npm("install", "--ignore-scripts", "--no-audit", *draft, *companions, doing="install", cwd=tmp_path)
    with started(V2, environment=tmp_path) as server:
        result(server, "initialize", **HELLO)
        send(server, method="notifications/initialized")
        asked = result(server, "tools/call", name="ask_model")
        assert asked["content"][0]["text"] == "The model sent text."
        greeting = result(server, "prompts/get", name="greet", arguments={"who": "Ada"})
        assert greeting["messages"][0]["content"]["text"] == "Greet Ada in a friendly tone."
    with started(V2, environment=tmp_path, mode=LOW_LEVEL) as server:
        result(server, "initialize", **HELLO)
        assert len(result(server, "tools/list")["tools"]) == 3
    with started(V2, Transport.HTTP, tmp_path) as server:
        assert "Mcp-Session-Id" in exchange(server.stdout.readline().strip(), "POST", {}).headers
