"""A user's server that asks for a token, on a real socket."""

import json

import pytest

from harness.test_formats import validator
from harness.wrapping import unwrapped
from mcp_skew.cli import main
from wire.scripted import serving

pytestmark = pytest.mark.live

TOKEN = "hush-7f3a9c1e5b"
METADATA = "/.well-known/oauth-protected-resource/mcp"
SIGNED_IN = ["--header", f"Authorization: Bearer {TOKEN}"]


def guarded(*, issuers=("https://auth.invalid",), takes=lambda token: token == TOKEN, pointer=None):
    """With `issuers` None it has no metadata, as a server with a plain API key has none."""

    def behave(call):
        origin = f"http://{call.headers['host']}"
        if call.target == METADATA and issuers is not None:
            document = {"resource": f"{origin}/mcp", "authorization_servers": issuers}
            call.respond(200, json.dumps(document).encode(), Content_Type="application/json")
        elif not call.target.startswith("/mcp"):
            call.respond(404)
        elif not takes(call.headers.get("authorization", "").removeprefix("Bearer ")):
            named = f' resource_metadata="{pointer or origin + METADATA}"' * (issuers is not None)
            call.respond(401, WWW_Authenticate=f"Bearer{named}")
        else:
            return None
        return "done"

    return behave


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))

    def run(server, *more):
        reports = [f"--report={tmp_path}/report.{kind}" for kind in ("json", "html", "md")]
        status = main(["run", "--url", server.url, "--no-settings", "--workers=1", *reports, *more])
        report = json.loads((tmp_path / "report.json").read_text())
        validator("report").validate(report)
        return status, {one["rule"]: one for one in report["findings"]}

    return run


def test_a_401_is_the_start_of_a_report(run, capsys):
    with serving(guarded(issuers=[])) as server:
        status, found = run(server)
    assert (status, found.keys()) == (2, {"auth-resource-metadata"})
    said = unwrapped(capsys.readouterr().out)
    assert [words in said for words in ("only its guard was tested", "--header", "11 cases")] == [True] * 3


def test_a_lawful_guard_passes_without_credentials(run):
    with serving(guarded()) as server:
        assert run(server, "--mode", "auth") == (0, {})


def test_a_plain_api_key_gets_one_warning_and_is_held_to_no_more(run):
    with serving(guarded(issuers=None)) as server:
        status, found = run(server, "--mode", "auth")
    assert (status, {rule: one["basis"] for rule, one in found.items()}) == (
        0,
        {"auth-follows-specification": "SHOULD"},
    )


def test_the_users_token_is_in_no_output_and_goes_to_the_endpoint_alone(run, tmp_path, capsys):
    with serving() as elsewhere:
        behave = guarded(takes=bool, pointer=elsewhere.url)
        with serving(behave) as server:
            status, found = run(server, "--mode", "auth", *SIGNED_IN, "--save", str(tmp_path / "cases"))
        assert elsewhere.connections == 0
    assert (status, "auth-invalid-token" in found) == (1, True)
    assert {call.target for call in server.calls if TOKEN in str(call.headers)} == {"/mcp"}
    files = [one for one in tmp_path.rglob("*") if one.is_file()]
    assert [one.name for one in files if TOKEN.encode() in one.read_bytes()] == []
    assert TOKEN not in "".join(capsys.readouterr())


def test_a_server_that_asks_for_no_token_is_not_green_in_the_mode_auth(run, capsys):
    with serving() as server:
        assert run(server, "--mode", "auth") == (2, {})
    assert "asks for no token" in unwrapped("".join(capsys.readouterr()))
