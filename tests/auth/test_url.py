"""A user's server that asks for a token, on a real socket."""

import json
from dataclasses import replace

import pytest

from harness.test_formats import validator
from harness.wrapping import unwrapped
from hypothesis_mcp.generate.server_auth import sweep_tokens
from mcp_skew.cli import main
from mcp_skew.model.saved_case import SavedCase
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


def test_a_token_that_is_refused_is_not_green(run, capsys):
    with serving(guarded(takes=lambda token: False)) as server:
        assert run(server, "--mode", "auth", *SIGNED_IN) == (2, {})
    assert "HTTP 401 for the credentials in your Authorization header" in unwrapped(
        "".join(capsys.readouterr())
    )


def test_a_key_in_another_header_is_named_as_the_reason_that_no_token_is_asked_for(run, capsys):
    with serving() as server:
        assert run(server, "--mode", "auth", "--header", f"X-API-Key: {TOKEN}") == (2, {})
    assert "may take your other headers" in unwrapped("".join(capsys.readouterr()))


def test_neither_shrinking_nor_an_edited_case_takes_the_users_token_to_the_metadata(run, tmp_path):
    with serving(guarded(issuers=[])) as server:
        status, found = run(server, "--mode", "auth", *SIGNED_IN, "--save", str(tmp_path / "cases"))
        assert (status, found.keys()) == (1, {"auth-resource-metadata"})
        (saved,) = (tmp_path / "cases").glob("*.json")
        case = json.loads(saved.read_text())
        for step in case["steps"][1:]:
            step["http"].pop("headers")
        saved.write_text(json.dumps(case))
        server.calls.clear()
        main(["replay", str(saved), "--url", server.url, "--no-settings", *SIGNED_IN])
    assert [call.target for call in server.calls].count(METADATA) > 2
    assert {call.target for call in server.calls if TOKEN in str(call.headers)} == {"/mcp"}


def answering(is_chosen, status, otherwise, **headers):
    """A server that gives one answer to the chosen requests."""

    def behave(call):
        if not is_chosen(call):
            return otherwise(call)
        call.respond(status, **headers)
        return "done"

    return behave


@pytest.mark.parametrize(("status", "rules"), [(302, set()), (504, set()), (401, {"auth-resource-metadata"})])
def test_metadata_that_may_lie_behind_a_redirect_or_a_gateway_is_not_called_missing(run, status, rules):
    has_oauth = answering(lambda call: call.target == "/authorize", 400, guarded(issuers=None))
    behave = answering(lambda call: "protected-resource" in call.target, status, has_oauth, Location="/meta")
    with serving(behave) as server:
        assert run(server, "--mode", "auth", "--revision", "2025-11-25")[1].keys() == rules


@pytest.mark.parametrize(
    ("status", "revision", "is_condemned"),
    [
        (400, "2026-07-28", False),
        (413, "2025-11-25", False),
        (400, "2025-11-25", True),
        (500, "2026-07-28", True),
    ],
)
def test_a_request_may_be_refused_for_something_else_before_its_token(run, status, revision, is_condemned):
    def is_chosen(call):
        return "made-up" in call.headers.get("authorization", "")

    with serving(answering(is_chosen, status, guarded())) as server:
        found = run(server, "--mode", "auth", "--revision", revision)[1]
    assert found.keys() == {*["auth-invalid-token"] * is_condemned}


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 0), ("wrong-1f2e3d4c", 2)])
@pytest.mark.parametrize("for_posts", [400, 405])
def test_a_token_is_tried_on_the_stream_of_a_server_that_takes_no_post(run, for_posts, token, status):
    behave = answering(lambda call: call.verb == "POST", for_posts, guarded_stream())
    with serving(behave) as server:
        assert run(server, "--mode", "auth", "--header", f"Authorization: Bearer {token}") == (status, {})


def has_good_token(call):
    return TOKEN in call.headers.get("authorization", "")


def guarded_stream():
    def is_admitted_get(call):
        return call.verb == "GET" and has_good_token(call)

    return answering(is_admitted_get, 200, guarded(), Content_Type="text/event-stream")


@pytest.mark.parametrize(
    ("verbs", "more", "is_condemned"),
    [(["POST"], [], False), (["POST", "GET"], [], True), (["POST"], SIGNED_IN, True)],
    ids=["it may be HTTP+SSE", "no GET gets further", "a token opens a session"],
)
def test_a_400_for_no_token_is_excused_only_where_it_may_be_for_any_post(run, verbs, more, is_condemned):
    def is_chosen(call):
        return call.verb in verbs and call.target == "/mcp" and not has_good_token(call)

    with serving(answering(is_chosen, 400, guarded())) as server:
        assert ("auth-token-required" in run(server, "--mode", "auth", *more)[1]) is is_condemned


def test_a_400_for_no_token_is_not_excused_if_a_post_can_get_a_401(run):
    def is_chosen(call):
        return call.verb == "POST" and call.target == "/mcp" and "authorization" not in call.headers

    with serving(answering(is_chosen, 400, guarded())) as server:
        assert run(server, "--mode", "auth")[1].keys() == {"auth-token-required"}


def test_a_page_is_not_taken_for_the_stream_of_a_server_that_takes_no_post(run):
    page = answering(has_good_token, 200, guarded(), Content_Type="text/html")
    with serving(answering(lambda call: call.verb == "POST", 400, page)) as server:
        assert "auth-token-required" in run(server, "--mode", "auth", *SIGNED_IN)[1]


def test_a_server_that_fails_on_a_good_token_is_not_said_to_have_refused_it(run, capsys):
    with serving(answering(has_good_token, 500, guarded())) as server:
        assert run(server, "--mode", "auth", *SIGNED_IN) == (2, {})
    said = unwrapped("".join(capsys.readouterr()))
    assert ("once it was sent yours" in said, "HTTP 401" in said) == (True, False)


def test_a_server_that_refuses_with_403_is_not_said_to_ask_for_no_token(run, capsys):
    with serving(answering(lambda call: not has_good_token(call), 403, guarded())) as server:
        assert run(server, "--mode", "auth", *SIGNED_IN) == (2, {})
    assert "it gives HTTP 403 there" in unwrapped("".join(capsys.readouterr()))


def test_a_good_token_that_opens_no_session_is_noted(run, capsys):
    behave = answering(has_good_token, 418, guarded())
    with serving(behave) as server:
        run(server, "--mode", "auth", *SIGNED_IN)
    assert "not tested within a session, as none could be opened" in unwrapped(capsys.readouterr().out)


def test_the_revision_without_authorization_is_named_as_the_reason_that_no_guard_is_tested(run, capsys):
    with serving(guarded()) as server:
        assert run(server, "--mode", "auth", "--revision=2024-11-05") == (2, {})
    assert "2024-11-05 has no authorization" in unwrapped("".join(capsys.readouterr()))


def test_the_verdict_says_so_if_a_server_that_was_given_a_token_asks_for_none(run, capsys):
    with serving() as server:
        run(server, "--revision=2025-11-25", "--cases=0", *SIGNED_IN, "--mode=default", "--mode=auth")
    said = unwrapped(capsys.readouterr().out)
    assert "Not fully tested: authorization (it has no mode auth: it asks for no token)" in said
    assert "--mode auth" not in said


def test_a_run_with_a_good_token_says_that_the_guard_is_untested_until_it_is(run, capsys):
    small, gap = (
        ["--revision=2025-11-25", "--budget=3", *SIGNED_IN],
        "authorization, which needs `run --mode auth`",
    )
    with serving(guarded()) as server:
        run(server, *small)
        assert gap in unwrapped(capsys.readouterr().out)
        run(server, *small, "--mode", "auth")
    said = unwrapped(capsys.readouterr().out)
    assert (gap in said, "Not fully tested: all that is not authorization" in said) == (False, True)


@pytest.mark.parametrize(
    ("status", "flags", "words"),
    [
        (404, ["--mode", "auth"], "it gives HTTP 404 there, and not the 401"),
        (405, ["--transport", "http"], "it gave HTTP 405 for initialize"),
        (500, [], "it gave HTTP 500 for initialize"),
    ],
)
def test_a_url_that_serves_nothing_is_diagnosed_by_its_status(run, capsys, status, flags, words):
    with serving(answering(lambda call: True, status, None)) as server:
        assert run(server, *flags) == (2, {})
    assert words in unwrapped(capsys.readouterr().out)


def test_a_case_within_a_session_asks_for_a_token_when_it_is_replayed_without_one(tmp_path, capsys):
    *_, case = sweep_tokens("2025-11-25", is_admitted=True, is_reference=False)
    (file := tmp_path / "case.json").write_text(SavedCase(replace(case, mode="auth")).text())
    with serving(guarded()) as server:
        assert main(["replay", str(file), "--url", server.url, "--no-settings"]) == 2
    assert "needs a token that opens a session" in unwrapped(capsys.readouterr().out)


def test_a_guard_is_not_fuzzed(capsys):
    with serving(guarded()) as server:
        assert main(["fuzz", "--url", server.url, "--mode=auth", "--time=1", "--no-settings"]) == 2
    assert (server.calls, "use run for it" in unwrapped(capsys.readouterr().err)) == ([], True)


def test_a_site_that_redirects_unknown_paths_to_its_login_is_not_taken_for_oauth(run):
    def is_unknown(call):
        return not call.target.startswith(("/mcp", "/.well-known"))

    with serving(answering(is_unknown, 302, guarded(issuers=None), Location="/login")) as server:
        status, found = run(server, "--mode", "auth")
    assert (status, found.keys()) == (0, {"auth-follows-specification"})


@pytest.mark.parametrize(
    ("modes", "is_noted", "rules"),
    [
        (["--mode=default"], True, set()),
        (["--mode=default", "--mode=auth"], False, {"auth-resource-metadata"}),
    ],
)
def test_the_reports_note_an_untested_guard_unless_one_run_has_both_modes(
    run, tmp_path, modes, is_noted, rules
):
    with serving(guarded(issuers=[])) as server:
        _, found = run(server, "--revision=2025-11-25", "--cases=0", *SIGNED_IN, *modes)
    assert {rule for rule in found if rule.startswith("auth-")} == rules
    texts = [(tmp_path / f"report.{kind}").read_text() for kind in ("json", "md")]
    assert ["without a good token was not tested" in text for text in texts] == [is_noted] * 2
