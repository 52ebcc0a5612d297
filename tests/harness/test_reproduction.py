"""The stand-alone script that repeats a case."""

import ast
import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from harness.reports import NAME, REVISION
from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, messages
from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.case.headers import CHUNKED
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.http import sweep_http
from mcp_skew.model.report import Origin
from mcp_skew.report.reproduction import reproduction
from mcp_skew.report.script import script
from mcp_skew.store import corpus

FILES = sorted((Path(__file__).parents[2] / "corpus").glob("*.json"))
# Cases on HTTP+SSE or about tokens have no script.
TRANSPORTS = ("stdio", "http")
CASES = [case for file in FILES if (case := corpus.load(file).case).role == "server"]
CASES = [case for case in CASES if case.transport in TRANSPORTS and case.mode != "auth"]
URL = Origin("url", "http://127.0.0.1/mcp", needs=("X-Key",))

# It speaks HTTP if it is given a port. `ask` asks the client twice, and every result holds the request.
SERVER = r"""
import http.server, json, sys

def replies(message):
    if message.get("method") == "ask":
        yield from ({"id": id, "method": "roots/list"} for id in ("first", "second"))
    if "method" in message and "id" in message:
        yield {"id": message["id"], "result": {"pages": [{"next": "p\u00e9"}], "request": message}}

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        heard(headers=self.headers.items(), message=(message := json.loads(body or "{}")))
        self.send_response(200)
        self.send_header("Mcp-Session-Id", "s1")
        self.end_headers()
        for reply in replies(message):
            self.wfile.write(f"id: e{reply['id']}\ndata: {json.dumps(reply)}\n\n".encode())
        if message.get("method") == "hold" and not self.rfile.read():
            heard(message={"method": "dropped"})

    do_GET = do_POST

def heard(**what):
    with open("heard.jsonl", "a") as file:
        file.write(json.dumps(what) + "\n")

if sys.argv[1:]:
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
print("not JSON \x1b[2J\n7", flush=True)
for line in sys.stdin:
    heard(message=(message := json.loads(line)))
    for reply in replies(message):
        print(json.dumps(reply), flush=True)
heard(message={"method": "dropped"})
"""


def send(method, params=None, **options):
    return Send.json(messages.envelope(method, params or {}), **options)


def length(case, origin=None):
    return len(script(case, origin).splitlines())


@pytest.mark.parametrize("origin", [None, URL])
def test_every_case_of_the_corpus_takes_at_most_40_lines(origin):
    assert {case.transport for case in CASES} == set(TRANSPORTS)
    assert max(length(case, origin) for case in CASES) <= 40


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_so_does_answering_a_server_or_taking_from_a_reply(transport):
    for steps in ((send("a", answers=(b"null",)),), (send("a"), send("b", take=(("/a", "/b"),)))):
        assert length(Case(REVISION, steps, transport=transport)) < 40


def test_a_longer_history_adds_only_a_line_for_each_step():
    for case in CASES[:8]:
        assert length(replace(case, steps=case.steps * 20)) - length(case) == 19 * len(case.steps)


def test_scripts_need_only_the_standard_library():
    for case in (*CASES, *sweep_http("2025-11-25", Catalog())):
        (imports,) = (node for node in ast.parse(script(case, URL)).body if isinstance(node, ast.Import))
        assert {one.name.partition(".")[0] for one in imports.names} <= sys.stdlib_module_names


@pytest.mark.parametrize("tool", ["ask_model", "ask_roots", "ask_user", "nap"])
def test_the_server_has_the_tool_that_is_called_and_no_other(tool):
    case = Case(REVISION, (send("tools/call", {"name": tool}),))
    source = reproduction(case, NAME, None).files["server.py"]
    assert set(re.findall(r"def (ask_\w+|nap|echo)\(", source)) == {tool}


@pytest.mark.parametrize(
    ("name", "install"),
    [
        ("mcp==1.9.3 (2)", "pip install mcp==1.9.3"),
        ("./my sdk", "uv pip install -e './my sdk'"),
        ("my sdk", "uv pip install -e '{}/my sdk'"),
        ("~/my sdk", "uv pip install -e '{}/my sdk'"),
        ("git+https://git.invalid/sdk@v1 (2)", "uv pip install git+https://git.invalid/sdk@v1"),
        ("./other", None),
        ("./gone", None),
        ("fastmcp==4.2.12", None),
        ("npm:@modelcontextprotocol/sdk@1.32.3", None),
    ],
)
def test_the_install_command_suits_the_target(name, install, tmp_path, monkeypatch):
    for folder, package in (("my sdk", "mcp"), ("other", "fastmcp")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "pyproject.toml").write_text(f'project.name = "{package}"')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    made = reproduction(CASES[0], name, None)
    assert (made and made.command.splitlines()[0]) == (install and install.format(tmp_path))


@pytest.fixture
def play(tmp_path):
    """Run a case's script. It gives what the script printed, and what the server heard after the handshake."""

    def run(*steps, transport, origin=None, **more):
        (tmp_path / "server.py").write_text(SERVER)
        (tmp_path / "repro.py").write_text(script(Case(REVISION, steps, transport=transport, **more), origin))
        argv, env = (
            [sys.executable, "-S", "repro.py", sys.executable, "server.py"],
            os.environ | {"X_KEY": "hush"},
        )
        done = subprocess.run(
            argv, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60, check=True
        )
        return done.stdout, [
            json.loads(line) for line in (tmp_path / "heard.jsonl").read_text().splitlines()
        ][2:]

    return run


@pytest.mark.live
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_conversation_is_played(play, transport):
    printed, heard = play(
        send("ask", answers=(b"null",)),
        Pause(10),
        send("next", {"cursor": "", "text": "take0-0"}, take=(("/params/cursor", "/result/pages/0/next"),)),
        send("hold", wait=False),
        Pause(300),
        HangUp(),
        transport=transport,
        capabilities=b'{"roots":{}}',
    )
    said = {one["message"].get("method") or one["message"]["id"]: one["message"] for one in heard}
    assert said.keys() - {"ping"} == {"ask", "second", "next", "hold", "dropped"}
    assert said["second"]["result"] == messages.plain_answer("roots/list")["result"]
    assert said["next"]["params"] == {"cursor": "pé", "text": "take0-0"}
    assert re.search(r'(?s)> [^\n]*"ask".*< [^\n]*"roots/list"', printed)
    assert "\x1b" not in printed


@pytest.mark.live
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_taken_value_is_edited_as_the_harness_edits_it(play, transport):
    issued, take = "v1.eyJhdCI6MjB9", (("/params/cursor", "/result/request/params/issued"),)
    edits = [
        Edit.of("truncate", 0.5),
        Edit.of("extend", "é"),
        Edit.of("change", 1),
        Edit.of("set_member", 0, None),
    ]
    steps = (send("next", {"issued": issued}, take=take, edit=(("/params/cursor", edit),)) for edit in edits)
    _, heard = play(send("first", {"issued": issued}), *steps, transport=transport)
    cursors = [one["message"]["params"]["cursor"] for one in heard if one["message"]["method"] == "next"]
    assert cursors == [edit.apply(issued) for edit in edits]


@pytest.mark.live
def test_a_chunked_body_and_an_id_given_back_as_text_are_sent_as_the_harness_sends_them(play):
    answers = (b'{"id":"$ID","result":{}}', b'{"id":7,"result":{}}')
    _, heard = play(send("ask", answers=answers, http=Http(headers=(CHUNKED,))), transport="http")
    assert heard[0]["message"]["method"] == "ask"
    assert "Content-Length" not in dict(heard[0]["headers"])
    assert [one["message"]["id"] for one in heard[1:3]] == ["first", 7]


@pytest.mark.live
@pytest.mark.parametrize("repeated", [(), (("X-A", "1"), ("X-A", "2"), ("Host", None))])
def test_headers_are_sent_as_the_case_has_them_and_printed_without_secrets(play, repeated):
    own = (("MCP-SESSION-ID", "$SESSION!"), ("accept", None), ("Last-Event-ID", "$LAST_EVENT"), *repeated)
    # A script's origin keeps the server local, and its `needs` stand in for those of a URL.
    origin = replace(URL, kind="script")
    printed, (first, last) = play(Send(b"", http=Http("GET", own)), transport="http", origin=origin)
    sent = [tuple(pair) for pair in first["headers"]]
    assert {("MCP-SESSION-ID", "s1!"), ("Last-Event-ID", "e2000000000"), ("X-Key", "hush")} <= set(sent)
    assert {"Accept", "Mcp-Session-Id", "Content-Type"}.isdisjoint(dict(sent))
    assert [pair for pair in sent if pair[0] == "X-A"] == list(repeated[:2])
    assert ("Host" in dict(sent)) == (not repeated)
    assert ["Mcp-Session-Id", "s1"] in last["headers"]
    assert re.search(r"> GET [^\n]*s1![^\n]*\n< HTTP 200 [^\n]*'Mcp-Session-Id', 's1'", printed)
    assert "hush" not in printed


def test_a_users_server_is_run_as_it_was_named():
    assert shlex.split(reproduction(CASES[0], URL.text, URL).command) == ["python", "repro.py", URL.text]
    script = Origin("script", "my.py", "needs.txt")
    assert not reproduction(replace(CASES[0], transport="http"), "fastmcp==4.2.12", script).files
    made = reproduction(replace(CASES[0], transport="stdio"), "fastmcp==4.2.12", script)
    assert made.command == "pip install -r needs.txt fastmcp==4.2.12\npython repro.py python my.py"
    assert list(made.files) == ["repro.py"]


@pytest.mark.live
def test_a_named_session_gets_a_handshake_and_an_event_is_named_by_its_number(play):
    resume = Send(b"", http=Http("GET", (("Last-Event-ID", "$EVENT_2"),)))
    first, second = (
        Send.json(messages.harmless(REVISION, id), session=name) for id, name in ((1, ""), (2, "b"))
    )
    _, heard = play(first, second, resume, transport="http")
    methods = [one["message"].get("method") for one in heard]
    assert methods[:5] == ["ping", "initialize", "notifications/initialized", "ping", None]
    assert [dict(one["headers"]).get("Mcp-Session-Id") for one in heard[1:4]] == [None, "s1", "s1"]
    assert dict(heard[4]["headers"])["Last-Event-ID"] == "e2"


def test_a_mode_of_the_http_server_comes_with_its_options():
    case = Case(REVISION, (send("ping"),), transport="http", mode="stateless")
    files = reproduction(case, NAME, None).files
    assert list(files) == ["server.py", "repro.py"]
    assert "stateless_http=True" in files["server.py"]
    assert not reproduction(replace(case, mode="absent"), NAME, None).files
