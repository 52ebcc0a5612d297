"""Slow matching is told by how a server's own processor time grows. Here that time is the model's to state."""

from dataclasses import replace
from functools import cache
from itertools import count

import pytest

from harness.virtual_runs import named, verified
from hypothesis_mcp import Catalog, sweep
from hypothesis_mcp.generate.http import sweep_http
from hypothesis_mcp.generate.repetition import GROWTH, SHORT, is_ladder, repetitive, repetitive_headers
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import get, parse
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.schema import VENDORED
from hypothesis_mcp.uri_template import is_expansion
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.targets.launch import Url
from mcp_skew.transport.connection import run_virtual
from model.http_front import Front
from model.http_target import URL, FrontLink, runner_on
from model.target import ModelLink
from model.virtual import VirtualConnector

SCENES = Scenes(VENDORED[V2025_11_25], named("model").profile.by_revision[V2025_11_25].catalog)


@cache
def ladders():
    return list(repetitive(SCENES))


def spending(seconds, *path):
    """The model, which spends `seconds(length)` on the text at a path of the params."""

    class Link(ModelLink):
        async def send(self, action):
            if isinstance(text := get(parse(action.data), "params", *path), str):
                self.server.connection.processor_seconds += seconds(len(text))
            await super().send(action)

    return CaseRunner(
        named("model"), VirtualConnector(lambda s, k: (StdioPlayer(s, None, started=True), Link()))
    )


def quadratic(length):
    return 0.001 + length**2 / 1e9


@pytest.mark.parametrize(
    "path", [("uri",), ("name",), ("cursor",), ("arguments", "text"), ("argument", "value")]
)
def test_quadratic_time_is_found_and_shrunk_to_one_pair(path):
    findings = verified({spending(quadratic, *path): ladders()})
    assert {(one.failure.cause.rule, one.standing) for one in findings} == {
        ("time-in-proportion", "confirmed")
    }
    assert all(f"length of {path[0]} in" in one.failure.summary for one in findings)
    assert {len(one.case.steps) for one in findings} == {2}


@pytest.mark.parametrize(
    "seconds",
    [lambda length: length / 1e4, lambda length: 1.0, lambda length: length**2 / 1e10],
    ids=["slow but linear", "always slow", "quadratic but quick"],
)
def test_other_slowness_is_not_condemned(seconds):
    runner = spending(seconds, "uri")
    judgements = [run_virtual(runner.play(case)).judgement for case in ladders()]
    assert [one.failures for one in judgements if one.failures] == []
    assert all("time-in-proportion" in one.exercised for one in judgements)


def test_one_long_pause_is_no_finding():
    calls = count()
    runner = spending(lambda length: 0.5 if next(calls) == 1 else 0.001, "uri")
    assert verified({runner: ladders()}) == []
    assert next(calls) > 2


def test_a_header_that_takes_quadratic_time_is_found(monkeypatch):
    class Slow(Front):
        seconds = 0.0

        def serve(self, http):
            self.seconds += quadratic(len(http.headers["Accept"]))
            super().serve(http)

    front = Slow()
    monkeypatch.setattr(FrontLink, "processor_seconds", lambda link: front.seconds)
    runner = runner_on(front, generating=False)
    played = (run_virtual(runner.play(case)) for case in repetitive_headers(SCENES))
    assert {one.summary for result in played for one in result.judgement.failures} == {
        "The server's time grows faster than the length of the accept header"
    }


def test_a_template_gets_a_long_match_and_near_misses_in_each_variable():
    template = "memo://x/{name}.{kind}{/rest*}"
    case = next(repetitive(Scenes(SCENES.schema, Catalog(resource_templates=[{"uriTemplate": template}]))))
    match, *misses = (step.message["params"]["uri"] for step in case.sends[1::2])
    assert is_expansion(template, match)
    assert not any(is_expansion(template, uri) for uri in misses)
    assert {uri[:20] for uri in misses} >= {"memo://x/a.a.a.a.a.a", "memo://x/a.b/c,a,a,a"}
    assert max(map(len, misses)) < SHORT * GROWTH + 100


def test_a_server_behind_a_url_gets_none_of_it_and_all_the_rest():
    target = runner_on(Front(), generating=False).target
    remote = replace(
        target, prepared=replace(target.prepared, launches=dict.fromkeys(target.prepared.launches, Url(URL)))
    )
    own = {*ladders(), *repetitive_headers(SCENES)}
    cases = {*sweep(V2025_11_25, catalog=SCENES.catalog), *sweep_http(V2025_11_25, SCENES.catalog)}
    assert {case for case in cases if is_ladder(case)} == own
    assert {case for case in cases if target.adapted(case) != remote.adapted(case)} == own
