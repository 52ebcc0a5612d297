"""Equivalent requests get one answer: each form's fault is found and shrunk, and noise is left alone."""

import json
import re
from functools import cache
from itertools import count
from random import Random

import pytest

from harness.virtual_runs import named, verified
from hypothesis_mcp import Case, Http, Send, sweep
from hypothesis_mcp.case.headers import CHUNKED
from hypothesis_mcp.generate.header_forms import equivalent_headers
from hypothesis_mcp.generate.relations import in_forms, reordered, spaced, without_empty_arguments
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import get, parse
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.oracle.equivalence import Respect
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.transport.connection import run_virtual
from model.http_front import Front, Refused
from model.http_target import runner_on
from model.protocol import failure
from model.target import ModelLink
from model.virtual import VirtualConnector

RULE = "equivalent-requests"
SCENES = Scenes(VENDORED[V2025_11_25], named("model").profile.by_revision[V2025_11_25].catalog)
MEDIA = {"name": "media", "arguments": {}}
PAIR = {"name": "echo", "arguments": {"text": "a", "other": "b"}}


class BentLink(ModelLink):
    """`bend(link, line, reply)` may change the reply to a call. `link.earlier` has the writes before this one."""

    def __init__(self, bend):
        super().__init__()
        self.bend, self.earlier, self._written = bend, [], b""

    async def send(self, action):
        self._written += getattr(action, "data", b"")
        await super().send(action)
        self.earlier.append(getattr(action, "data", b""))

    def output(self, data):
        line, reply = self._written.splitlines()[-1], parse(data)
        if get(parse(line), "method") == "tools/call" and "result" in reply:
            reply = self.bend(self, line, reply) or reply
        super().output(json.dumps(reply).encode() + b"\n")


def bent(bend):
    def connect(setup, known):
        return StdioPlayer(setup, known.barrier, started=True), BentLink(bend)

    return CaseRunner(named("model"), VirtualConnector(connect))


def saying(text):
    """A tool whose result is `text(line)`."""
    return bent(
        lambda link, line, reply: reply | {"result": {"content": [{"type": "text", "text": text(line)}]}}
    )


def judged(runner, case):
    judgement = run_virtual(runner.play(case)).judgement
    skips = {reason for rule, reason in judgement.skips if rule == RULE}
    return [one for one in judgement.failures if one.cause.rule == RULE], skips


@cache
def swept():
    cases = sweep(V2025_11_25, catalog=SCENES.catalog)
    longer = (one for one in cases if len(one.sends) > 3)
    return [one for one in longer if one.sends[1].data == one.sends[0].data.replace(b'"id":1', b'"id":2')]


REFUSES = {
    Respect.ORDER: lambda link, line: line.startswith(b'{"params"'),
    Respect.WHITE_SPACE: lambda link, line: b"\t" in line,
    Respect.ESCAPES: lambda link, line: b"\\/" in line,
    Respect.ID: lambda link, line: b'"id":-' in line,
    Respect.IN_PARAMS: lambda link, line: parse(line)["params"].keys() - {"name", "arguments", "_meta"},
    Respect.IN_META: lambda link, line: "_meta" in parse(line)["params"],
    Respect.ARGUMENTS: lambda link, line: "arguments" not in parse(line)["params"],
    Respect.SPLIT: lambda link, line: not link.earlier[-1].endswith(b"\n"),
    Respect.TRAFFIC: lambda link, line: b"notifications/absent" in b"".join(link.earlier[-2:]),
}


@pytest.mark.parametrize("respect", REFUSES, ids=lambda respect: respect.name)
def test_the_sweep_finds_a_form_that_is_refused_and_shrinks_to_it(respect):
    runner = bent(lambda link, line, reply: REFUSES[respect](link, line) and failure(reply["id"], -32602))
    calls = [case for case in swept() if get(case.sends[0].message, "params", "name") in ("echo", "media")]
    (finding,) = verified({runner: calls})
    assert (finding.failure.cause.rule, finding.failure.cause.traits) == (RULE, {respect})
    assert (finding.standing, finding.failure.basis) == ("confirmed", "relation")
    assert finding.failure.summary == f"Whether a request is served depends on {respect.label}"
    assert len(finding.case.sends) == 4 + (respect in (Respect.SPLIT, Respect.TRAFFIC))


def test_empty_params_must_be_as_good_as_none():
    class Link(ModelLink):
        async def send(self, action):
            await super().send(type(action)(action.data.replace(b'"params":{}', b'"params":[]')))

    runner = CaseRunner(
        named("model"), VirtualConnector(lambda s, k: (StdioPlayer(s, None, started=True), Link()))
    )
    found = {(one.method, *one.cause.traits) for case in swept() for one in judged(runner, case)[0]}
    assert found >= {("tools/list", Respect.PARAMS), ("prompts/list", Respect.PARAMS)}


def test_a_result_that_changes_is_shown_at_its_place():
    by_position = saying(lambda line: "-".join(parse(line)["params"]["arguments"].values()))
    (found,), _ = judged(by_position, in_forms(SCENES, "tools/call", PAIR, [reordered]))
    assert found.summary == "The result of a request depends on the order of its members"
    assert found.observed == '"b-a" at /result/content/0/text'
    assert found.expected.endswith('"a-b" at /result/content/0/text')


NOISE = {
    "a counter": lambda n: n,
    "a clock that ticks once": lambda n: n >= 2,
    "a switch": lambda n: n % 2,
    "a cache": lambda n: n == 0,
    "a random number": lambda n: Random(n).random(),
}


@pytest.mark.parametrize("noise", NOISE)
def test_an_answer_that_varies_by_itself_is_not_judged(noise):
    calls = count()
    runner = saying(lambda line: str(NOISE[noise](next(calls))))
    case = in_forms(SCENES, "tools/call", MEDIA, [spaced])
    assert judged(runner, case) == ([], {"the answer varies by itself"})


@pytest.mark.parametrize(
    "value", [lambda n: Random(n).random() < 0.5, lambda n: n % 3 == 2], ids=["coin", "cycle"]
)
def test_noise_that_passes_for_a_fault_in_one_trace_is_no_finding(value):
    calls = count()
    runner = saying(lambda line: str(value(next(calls))))
    cases = [in_forms(SCENES, "tools/call", MEDIA, [spaced, without_empty_arguments])] * 30
    assert any(judged(runner, case)[0] for case in cases)
    assert verified({runner: cases}) == []


@pytest.mark.parametrize("member", ["arguments", "_meta"])
def test_a_handler_may_report_what_it_was_given(member):
    runner = saying(lambda line: repr(parse(line)["params"].get(member)))
    results = [judged(runner, case) for case in (*swept(), in_forms(SCENES, "tools/call", PAIR, [reordered]))]
    assert [found for found, _ in results if found] == []
    assert any("the handler may be reporting what it was given" in skips for _, skips in results)


def test_a_call_in_between_may_change_the_answer():
    runner = bent(lambda link, line, reply: b'"log"' in link.earlier[-1] and failure(reply["id"], -32602))
    case = in_forms(SCENES, "tools/call", MEDIA, [lambda plain: [SCENES.call({"name": "log"}, 50), plain]])
    assert judged(runner, case) == ([], set())


def front_that(refuses, status=400):
    class Strict(Front):
        def post(self, http, message):
            if refuses(http.headers):
                raise Refused(status)
            super().post(http, message)

    return runner_on(Strict(), generating=False)


def over_http(runner, revision):
    scenes = Scenes(VENDORED[revision], runner.target.profile.by_revision[revision].catalog)
    return [judged(runner, case) for case in equivalent_headers(scenes)]


@pytest.mark.parametrize("revision", [V2025_11_25, V2026_07_28])
@pytest.mark.parametrize(
    ("refuses", "trait"),
    [
        (lambda headers: "content-type" in headers.keys(), "header case"),  # noqa: SIM118
        (lambda headers: headers.keys()[-2:] == ["Accept", "Content-Type"], "header order"),
        (lambda headers: re.search("q=", headers["Accept"]), "spelling of accept"),
        (lambda headers: '"' in headers["Content-Type"], "spelling of content-type"),
        (lambda headers: "Connection" in headers, "spelling of connection"),
    ],
)
def test_a_spelling_of_a_header_that_is_refused_is_found(refuses, trait, revision):
    found = {one.cause.traits for failures, _ in over_http(front_that(refuses), revision) for one in failures}
    assert found == {frozenset([trait])}


def test_a_server_may_demand_a_length():
    results = over_http(front_that(lambda headers: CHUNKED[0] in headers, 411), V2025_11_25)
    assert [found for found, _ in results if found] == []
    assert {skip for _, skips in results for skip in skips} == {
        "a server may reject a body that has no Content-Length"
    }


@pytest.mark.parametrize("accept", ["application/json", "application/json;q=0.0, text/event-stream"])
def test_headers_that_mean_something_else_are_not_compared(accept):
    runner = front_that(lambda headers: headers["Accept"] == accept, 406)
    odd = Send(SCENES.harmless(3).data, http=Http(headers=(("Accept", accept),)))
    steps = (SCENES.harmless(1), SCENES.harmless(2), odd, SCENES.harmless(4))
    assert judged(runner, Case(V2025_11_25, steps, transport="http")) == ([], set())
