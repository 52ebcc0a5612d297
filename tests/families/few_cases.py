"""A few cases that show whether an adapter's HTTP+SSE and its authorization work, played with no search."""

from contextlib import closing
from dataclasses import replace

import anyio

from hypothesis_mcp.case.auth_habits import Habit, Setting
from hypothesis_mcp.case.auth_steps import Event
from hypothesis_mcp.case.messages import envelope, single
from hypothesis_mcp.generate.client_auth import auth_case
from hypothesis_mcp.generate.client_steps import call, case, connect, delivered, log, reply
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_11_25
from mcp_skew.model.trace import ClientReported, Message
from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.model.web import Purpose, WebExchange
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare

_CONTENT = [{"type": "text", "text": "a"}]
_CALL = {"op": "tools/call"}


def play(release, role, transport, mode, cases):
    """The target is not probed, as each start of a JVM takes seconds."""
    prepared = prepare(parse_target(release))

    async def play_all():
        results = [await runner.play(replace(one, transport=transport), timeout_fraction=1) for one in cases]
        await runner.release()
        return results

    variant = Variant(prepared.name, role, transport, mode)
    with closing(CaseRunner(unprobed(Plan(()), variant, prepared))) as runner:
        return anyio.run(play_all)


def broken(*results):
    return {one.cause.rule for result in results for one in result.judgement.failures}


def exercised(*results):
    return {rule for result in results for rule in result.judgement.exercised}


def _last_report(result):
    return [one.report for one in result.trace.events if isinstance(one, ClientReported)][-1]


def _requests(result, *purposes):
    exchanges = (one for one in result.trace.events if isinstance(one, WebExchange))
    return [one.request for one in exchanges if one.purpose in purposes]


def check_sse_server(release, attempts=1):
    """More `attempts` are for an SDK with a race of its own. Each has a new server, and one must be faultless."""
    echo = single(V2024_11_05, envelope("tools/call", {"name": "echo", "arguments": {"text": "a"}}, 1))
    # With no probe the server's capabilities are unknown, and a new one may still be announcing its items.
    expected = {"within-negotiated"}
    for _ in range(attempts):
        (result,) = play(release, Role.SERVER, Transport.SSE, DEFAULT_MODE, [echo])
        if broken(result) <= expected:
            break
    assert broken(result) <= expected
    messages = [one.message for one in result.trace.events if isinstance(one, Message)]
    assert _CONTENT in [one.get("result", {}).get("content") for one in messages]
    assert "sse-message-events" in exercised(result)


def check_sse_client(release):
    steps = connect(headers={"X-Caller": "a"}), call("tools/call"), log("a"), reply({"content": _CONTENT})
    one = case(V2024_11_05, "", *steps, handshake=False)
    (result,) = play(release, Role.CLIENT, Transport.SSE, DEFAULT_MODE, [one])
    assert {"client-posts-to-endpoint", "client-sends-settings", "client-keeps-data"} <= exercised(result)
    assert broken(result) == set()


def check_fallback(release):
    steps = delivered(connect(fallback=True), status=405), call("tools/call")
    one = case(V2024_11_05, "", *steps, handshake=False)
    (result,) = play(release, Role.CLIENT, Transport.SSE, DEFAULT_MODE, [one])
    assert "client-falls-back-to-sse" in exercised(result) - broken(result)


def authorize(release, parts=(), story=(_CALL,), transport=Transport.HTTP):
    """Play one scene, which must end in a call that succeeds and must break no rule."""
    (result,) = play(release, Role.CLIENT, transport, AUTH_MODE, [auth_case(V2025_11_25, parts, story)])
    assert _last_report(result)["event"] == "result"
    assert broken(result) == set()
    return result


def check_oauth_client(release, transport=Transport.HTTP):
    """One flow serves three calls at once and a restart, and the client gets over an expiry."""
    story = (_CALL | {"times": 3}, {"op": "connect"}, _CALL)
    result = authorize(release, [Setting.OWN_HEADER, Habit.ISS], story, transport)
    assert len(_requests(result, Purpose.AUTHORIZATION)) == 1
    assert "client-auth-headers" in exercised(result)

    story = (_CALL, {"event": Event.EXPIRY}, _CALL)
    result = authorize(release, [Setting.PRESET_SECRET, Setting.OWN_HTTP_CLIENT], story, transport)
    assert "client-uses-callers-http" in exercised(result)
    assert _requests(result, Purpose.REGISTRATION) == []
    assert len(_requests(result, Purpose.TOKEN, Purpose.REFRESH)) == 2


def check_further_grants(release):
    """A client id document, the client credentials grant, and a step-up."""
    result = authorize(release, [Setting.DOCUMENT, Habit.DOCUMENTS])
    assert "client-id-document" in exercised(result)
    (request,) = _requests(authorize(release, [Setting.MACHINE]), Purpose.TOKEN)
    assert request.params["grant_type"] == "client_credentials"
    assert "client-steps-up" in exercised(authorize(release, [Habit.STEP_UP]))
