"""Authorization on real releases: the adapters work, and known faults end with their fixes."""

from contextlib import closing
from dataclasses import replace

import anyio
import pytest

from hypothesis_mcp.case.auth_habits import Habit, Setting
from hypothesis_mcp.case.auth_steps import Event
from hypothesis_mcp.generate.client_auth import auth_case
from hypothesis_mcp.generate.server_auth import sweep_tokens
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import AUTH_MODE, Role, Transport, Variant
from mcp_skew.model.web import Purpose
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare
from releases.running import skew

pytestmark = pytest.mark.sdk

NPM = "npm:@modelcontextprotocol/"
CALL = {"op": "tools/call"}


def play(target, role, cases, transport=Transport.HTTP):
    variant = Variant(target, role, transport, AUTH_MODE)

    async def play_all():
        if role is Role.SERVER:
            await probe(runner, [V2025_11_25], generating=False)
        return [await runner.play(one) for one in cases]

    with closing(
        CaseRunner(unprobed(Plan((), timeout=20), variant, prepare(parse_target(target))))
    ) as runner:
        return anyio.run(play_all)


def violated(played):
    failures = (failure for one in played for failure in one.judgement.failures)
    return {one.cause.rule for one in failures if one.cause.verdict != "warning"}


@pytest.mark.parametrize("transport", [Transport.HTTP, Transport.SSE])
@pytest.mark.parametrize("target", ["mcp==1.30.0", "mcp==2.4.1", f"{NPM}sdk@1.32.3", f"{NPM}client@2.6.0"])
def test_a_client_authorizes_and_does_so_again_after_a_restart_and_an_expiry(target, transport):
    case = auth_case(
        V2025_11_25, [Habit.ISSUER_PATH], (CALL, {"op": "connect"}, {"event": Event.EXPIRY}, CALL)
    )
    (played,) = play(target, Role.CLIENT, [replace(case, transport=transport)], transport)
    assert played.judgement.failures == []
    assert [call.succeeded for call in played.view.calls] == [True] * 4
    assert len(played.view.made(Purpose.TOKEN, Purpose.REFRESH)) == 2


@pytest.mark.parametrize(
    ("target", "broken"),
    [
        ("mcp==1.30.0", {"id-echoed"}),
        ("mcp==2.4.1", set()),
        ("fastmcp==4.2.12", {"auth-scope"}),
        (f"{NPM}sdk@1.32.3", set()),
        (f"{NPM}server@2.6.0", set()),
    ],
)
def test_a_server_is_guarded_by_its_own_middleware(target, broken):
    played = play(target, Role.SERVER, list(sweep_tokens(V2025_11_25, is_admitted=True, is_reference=True)))
    assert violated(played) == broken
    exercised = {name for one in played for name in one.judgement.exercised}
    assert exercised >= {"auth-invalid-token", "auth-scope", "auth-resource-identifier"}


def test_a_fault_of_a_client_is_bisected_to_its_fix(tmp_path):
    case = replace(auth_case(V2025_11_25, [Habit.ONLY_POST, Setting.MACHINE]), mode=AUTH_MODE)
    (file := tmp_path / "case.json").write_text(SavedCase(case, rule="client-oauth-requests").text())
    done = skew("bisect", "mcp>=1.30.0,<=2.0.0", "--case", file)
    assert (done.returncode, "fixed in 2.0.0" in done.stdout) == (0, True), done.stdout
