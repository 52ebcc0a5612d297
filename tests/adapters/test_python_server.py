"""The reference server's answers, read by a driver that shares no code with the harness's wire layer."""

import json
import queue
import subprocess
import threading
from contextlib import contextmanager

import pytest
from packaging.version import Version

from targets.building import build

# One group, so that each server starts once when tests are spread over processes.
pytestmark = [pytest.mark.sdk, pytest.mark.xdist_group("python-server")]

RELEASES = ["1.2.0", "1.9.4", "1.12.4", "1.30.0", "2.0.0", "2.4.1"]
SESSIONS = [(release, "legacy") for release in RELEASES] + [("2.0.0", "modern"), ("2.4.1", "modern")]
# Roots are left out, to show what happens to a client that lacks a capability.
CAPABILITIES = {"sampling": {}, "elicitation": {}}
ANSWERS = {
    "sampling/createMessage": {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}},
    "elicitation/create": {"action": "accept", "content": {"name": "Ada"}},
    "roots/list": {"roots": [{"uri": "file:///a"}]},
}
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/logLevel": "debug",
}
README = {"uri": "memo://readme", "mimeType": "text/plain", "text": "This is the reference server."}
LOGO = {"uri": "memo://logo", "mimeType": "application/octet-stream", "blob": "+/+//gA="}


class Peer:
    """One request at a time; `notices` holds the notifications that came before the last reply."""

    def __init__(self, process, release, era, stderr, capabilities=CAPABILITIES):
        self.process, self.release, self.stderr = process, Version(release), stderr
        self.meta = {}
        if era == "modern":
            self.meta = MODERN_META | {"io.modelcontextprotocol/clientCapabilities": capabilities}
        self.lines = queue.SimpleQueue()
        self.last_id = 0
        threading.Thread(target=self._read, daemon=True).start()
        if era == "modern":
            self.info = self.result("server/discover")["_meta"]["io.modelcontextprotocol/serverInfo"]
        else:
            hello = {
                "protocolVersion": "2025-11-25",
                "capabilities": capabilities,
                "clientInfo": {"name": "t", "version": "0"},
            }
            self.info = self.result("initialize", **hello)["serverInfo"]
            self._send(method="notifications/initialized")

    def _read(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def _send(self, **message):
        # Infinity is not JSON, but 1e999 is, and parses to it.
        line = json.dumps({"jsonrpc": "2.0", **message}).replace("Infinity", "1e999")
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def since(self, release):
        return self.release >= Version(release)

    def request(self, method, meta=None, **params):
        self.last_id += 1
        self.notices = []
        if meta := self.meta | (meta or {}):
            params["_meta"] = meta
        self._send(id=self.last_id, method=method, params=params)
        for _ in range(20):
            line = self.lines.get(timeout=60)
            assert line, f"the server ended: {self.stderr.read_text()}"
            message = json.loads(line)
            if "method" not in message:
                assert message["id"] == self.last_id
                return message
            if "id" in message:
                self._send(id=message["id"], result=ANSWERS[message["method"]])
            self.notices.append(message.get("params"))
        raise AssertionError(f"no reply among {self.notices}")

    def result(self, method, **params):
        return self.request(method, **params)["result"]

    def call(self, tool, meta=None, **arguments):
        return self.result("tools/call", meta=meta, name=tool, arguments=arguments)

    def text(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result
        if result.get("resultType") == "input_required":
            answers = {key: ANSWERS[asked["method"]] for key, asked in result["inputRequests"].items()}
            retry = {"inputResponses": answers, "requestState": result["requestState"]}
            result = self.result("tools/call", name=tool, arguments=arguments, **retry)
        (block,) = result["content"]
        return block["text"]


@contextmanager
def serving(release, era, path, capabilities=CAPABILITIES, package="mcp"):
    argv = build(f"{package}=={release}").launch().argv
    with (
        path.open("wb") as stderr,
        subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr) as process,
    ):
        try:
            yield Peer(process, release, era, path, capabilities)
        finally:
            process.kill()


@pytest.fixture(scope="module", params=SESSIONS, ids="-".join)
def peer(request, tmp_path_factory):
    with serving(*request.param, tmp_path_factory.mktemp("server") / "stderr") as one:
        yield one


def test_identity(peer):
    assert peer.info["name"] == "reference"
    assert (peer.info["version"] == "1.0.0") == peer.since("2.0.0")


@pytest.mark.parametrize("text", ["", "a\n\0\u2028é😀"])
def test_echo(peer, text):
    assert peer.text("echo", text=text) == text


def test_add_is_exact_until_it_saturates(peer):
    longest = 10**4300 - 1
    assert peer.text("add", a=2**70, b=-1) == "1180591620717411303423"
    assert int(peer.text("add", a=longest, b=longest)) == 10**308
    assert int(peer.text("add", a=-(10**400), b=1)) == -(10**308)


def test_stock_with_a_count(peer):
    result = peer.call("stock", count=0)
    expected = {"item": "widget", "count": 0}
    assert json.loads(result["content"][0]["text"]) == expected
    assert result.get("structuredContent") == (expected if peer.since("1.10.0") else None)


def test_stock_without_a_count_shows_how_the_sdk_treats_optional_keys(peer):
    result = peer.call("stock")
    if peer.since("2.1.0"):
        assert result["structuredContent"] == {"item": "widget"}
    elif peer.since("2.0.0"):
        assert result["structuredContent"] == {"item": "widget", "count": None}
    elif peer.since("1.10.0"):
        assert result["isError"] is True
    else:
        assert json.loads(result["content"][0]["text"]) == {"item": "widget"}


def test_survey(peer):
    answers = {"agree": False, "rating": -1.5, "tags": ["x", ""], "colour": "blue", "comment": "fine"}
    scores = [{"name": "a", "points": 2}, {"name": "b", "points": 1}]
    assert json.loads(peer.text("survey", **answers, scores={"b": 1, "a": 2})) == answers | {"scores": scores}


def test_survey_never_returns_infinity(peer):
    result = peer.call("survey", agree=True, rating=float("inf"), tags=[])
    if peer.since("2.0.0"):
        defaults = {"colour": "red", "comment": None, "scores": []}
        assert result["structuredContent"] == {"agree": True, "rating": 0, "tags": []} | defaults
    else:
        # 1.x turns the number into null before the handler could see it.
        assert result["isError"] is True


def test_fail_and_nothing(peer):
    assert peer.call("fail")["isError"] is True
    result = peer.call("nothing")
    assert (result["content"], result["isError"]) == ([], False)


@pytest.mark.parametrize(("ms", "slept"), [(-1, 0), (7, 7), (10**30, 0)])
def test_nap_sleeps_only_within_its_range(peer, ms, slept):
    assert peer.text("nap", ms=ms) == f"Slept {slept} ms."


def test_chatty_logs_at_four_levels(peer):
    assert peer.text("chatty") == "Logged 4 messages."
    # 1.2.0 never awaits its own send.
    levels = ["debug", "info", "warning", "error"] if peer.since("1.3.0") else []
    assert peer.notices == [{"level": level, "data": f"{level} message"} for level in levels]


@pytest.mark.parametrize(("arguments", "total"), [({}, 3), ({"steps": -1}, 0), ({"steps": 10**30}, 5)])
def test_count_reports_rising_progress(peer, arguments, total):
    assert peer.text("count", meta={"progressToken": "t"}, **arguments) == f"Counted to {total}."
    assert peer.notices == [{"progressToken": "t", "progress": n + 1, "total": total} for n in range(total)]


def test_the_model_and_the_user_are_asked(peer):
    assert peer.text("ask_model") == "The model sent text."
    if peer.since("1.10.0"):
        assert peer.text("ask_user") == "The user chose to accept."


def test_a_client_without_the_capability_is_not_asked(peer):
    reply = peer.request("tools/call", name="ask_roots")
    assert peer.notices == []
    assert reply["error"]["code"] == -32021 if peer.since("2.0.0") else reply["result"]["isError"]


@pytest.mark.parametrize(("release", "era"), [("1.2.0", "legacy"), ("2.4.1", "modern")])
def test_roots_are_counted(release, era, tmp_path):
    with serving(release, era, tmp_path / "stderr", {"roots": {}}) as peer:
        assert peer.text("ask_roots") == "Roots: 1."


def test_a_listener_hears_what_is_announced(tmp_path):
    wanted = {"promptsListChanged": True, "resourceSubscriptions": ["memo://readme"]}
    with serving("2.4.1", "modern", tmp_path / "stderr") as peer:
        params = {"_meta": peer.meta, "notifications": wanted}
        peer._send(id="l", method="subscriptions/listen", params=params)
        assert json.loads(peer.lines.get(timeout=60))["params"]["notifications"] == wanted
        peer._send(id=9, method="tools/call", params={"_meta": peer.meta, "name": "announce"})
        heard = {json.loads(peer.lines.get(timeout=60)).get("method") for _ in range(3)}
    assert heard == {None, "notifications/prompts/list_changed", "notifications/resources/updated"}


@pytest.mark.parametrize(
    ("ref", "name", "value", "values"),
    [
        ({"type": "ref/prompt", "name": "greet"}, "who", "A", ["Ada", "Alan"]),
        ({"type": "ref/prompt", "name": "greet"}, "tone", "", ["formal", "friendly", "warm"]),
        ({"type": "ref/resource", "uri": "memo://notes/{name}"}, "name", "i", ["ideas", "inbox"]),
        ({"type": "ref/prompt", "name": "absent"}, "who", "", []),
    ],
)
def test_completion(peer, ref, name, value, values):
    reply = peer.request("completion/complete", ref=ref, argument={"name": name, "value": value})
    if peer.since("1.10.0"):
        assert reply["result"]["completion"]["values"] == values
    else:
        assert reply["error"]["code"] == -32601


def test_logging_and_failing_write_nothing_to_stderr(peer):
    peer.call("chatty")
    peer.call("fail")
    assert peer.stderr.read_text() == ""


@pytest.mark.parametrize(("draft", "has_listeners"), [("2.0.0a1", False), ("2.0.0b1", True)])
def test_a_draft_of_2_0_offers_what_it_can_express(draft, has_listeners, tmp_path):
    """The first has no resolvers. The second has them only for elicitation, and has no `mcp.types`."""
    with serving(draft, "legacy", tmp_path / "stderr") as peer:
        assert peer.text("ask_model") == "The model sent text."
        assert peer.text("ask_user") == "The user chose to accept."
        assert ("announce" in {tool["name"] for tool in peer.result("tools/list")["tools"]}) == has_listeners
