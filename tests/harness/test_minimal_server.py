"""The `server.py` of a reproduction: what it declares, and that it answers as the whole reference does."""

import ast
import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from harness.reports import NAME, finding, report
from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.trace import HttpResponse
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.reference.declaration import OMISSIONS_TOOL, declaration
from mcp_skew.report import markdown
from mcp_skew.report.minimal import definitions, minimal_server
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.store import corpus
from mcp_skew.targets import parse_target, prepare
from reference.playing import cases_for

LEGACY, MODERN = "2025-11-25", "2026-07-28"
SAVED = [corpus.load(file) for file in sorted((Path(__file__).parents[2] / "corpus").glob("*.json"))]
# The low-level mode and the tool `locate` have no server.py, and a race can go either way on each server.
CORPUS = [
    case
    for case in (one.case for one in SAVED if not one.race)
    if case.role == "server" and case.mode != "low-level" and b'"locate"' not in case.sends[0].data
]
PLACES = {
    "tools/list": "tool:noted",
    "prompts/list": "prompt:review",
    "resources/list": "resource:memo://readme",
    "resources/templates/list": "resource:memo://notes/{name}",
}
# Each with its latest revision.
RELEASES = {"mcp==1.30.0": LEGACY, "mcp==2.4.1": MODERN}


def asking(method, params=None, revision=LEGACY, **options):
    return Case(revision, (Send.json(messages.request(revision, method, params or {})),), **options)


def calling(name, **options):
    return asking("tools/call", {"name": name}, **options)


def failure(where=None, traits=()):
    plain = finding("a").failure
    return replace(plain, where=where, cause=replace(plain.cause, traits=frozenset(traits)))


def handlers(source):
    nodes = ast.walk(ast.parse(source))
    return {
        one.name
        for one in nodes
        if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef) and one.decorator_list
    }


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (asking("ping"), set()),
        (calling("ask_user"), {"ask_user"}),
        (calling("absent"), set()),
        (asking("tools/call", {"name": "stock", "arguments": {"count": 1, "text": "echo"}}), {"stock"}),
        (asking("prompts/get", {"name": "broken"}), {"broken"}),
        (asking("resources/read", {"uri": "MEMO://%53helf/x"}), {"page"}),
        (asking("resources/read", {"uri": "memo://users/a/posts/b"}), {"post"}),
        (
            asking("completion/complete", {"ref": {"type": "ref/prompt", "name": "greet"}}),
            {"greet", "complete"},
        ),
        (Case(LEGACY, (Send(rb'[{"method":"tools\/call","params":{"name":"\u0061dd","a":NaN'),)), {"add"}),
    ],
)
def test_it_declares_only_what_the_case_names(case, expected):
    assert handlers(minimal_server(case)) == expected


@pytest.mark.parametrize(
    ("method", "shown", "expected"),
    [
        ("tools/list", failure("tool:parcel#/inputSchema"), {"parcel"}),
        ("resources/list", failure("resource:https://docs.invalid#/uri"), {"docs"}),
        ("resources/templates/list", failure("resource:memo://book/one{#part}#/name"), {"part"}),
        ("tools/list", failure(traits=["a cursor that was never issued"]), {"echo"}),
    ],
)
def test_a_list_has_the_items_that_may_matter(method, shown, expected):
    assert handlers(minimal_server(asking(method), shown)) == expected


@pytest.mark.parametrize("shown", [None, failure("server")])
def test_a_list_is_whole_if_any_item_may_be_the_cause(shown, monkeypatch):
    for name in declaration().prompts.keys() - {"greet", "plain"}:
        monkeypatch.setitem(declaration().prompts, name, declaration().prompts[name] | {"transient": True})
    assert handlers(minimal_server(asking("prompts/list"), shown)) == {"greet", "plain"}


@pytest.mark.parametrize("name", ["viewer", "invoked", "reread"])
def test_a_tool_with_a_fixed_result_that_the_adapter_declares_in_another_way_gives_no_server(name):
    assert minimal_server(calling(name)) is None


def test_a_report_passes_on_the_place_of_a_finding():
    one = replace(finding("a"), case=asking("tools/list"), failure=failure("tool:parcel"))
    assert re.findall(r"@server\.tool", markdown.render(report(one))) == ["@server.tool"]


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_a_server_for_one_tool_is_short_and_needs_only_the_sdk(revision):
    sources = [minimal_server(calling(name, revision=revision)) for name in declaration().tools]
    lengths = sorted(len(source.splitlines()) for source in sources if source)
    assert len(lengths) > 0.8 * len(sources)
    assert lengths[len(lengths) // 2] < 70
    nodes = [node for source in sources if source for node in ast.walk(ast.parse(source))]
    modules = {one.module for one in nodes if isinstance(one, ast.ImportFrom)}
    modules |= {one.names[0].name for one in nodes if isinstance(one, ast.Import)}
    others = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    # `mcp` depends on all of these.
    assert others <= {"mcp", "mcp_types", "anyio", "pydantic", "typing_extensions"}


@pytest.mark.parametrize(
    "tool",
    [
        {"sings": True, "result": {"content": []}},
        {"inputSchema": {"type": "object"}, "result": {"content": []}},
        {"description": "It does nothing that the data says."},
        {"result": {"content": [{"type": "video"}]}},
        {"asks": {"a": {"method": "weather/get"}}},
        {"notifies": [{"method": "notifications/weather", "params": {}}], "result": {"content": []}},
    ],
)
def test_an_item_of_an_unknown_kind_gives_no_server(tool, monkeypatch):
    monkeypatch.setitem(declaration().tools, "novel", tool)
    assert minimal_server(calling("novel")) is None
    assert minimal_server(asking("tools/list"), failure("tool:novel")) is None
    assert handlers(minimal_server(calling("echo"))) == {"echo"}


@pytest.mark.parametrize(
    ("body", "is_written"), [("json.dumps(MAX_STEPS)", True), ("sdk.HAS_REMOVAL", False), ("OMITTED", False)]
)
def test_a_new_handler_is_written_unless_it_needs_the_adapter(body, is_written, monkeypatch, tmp_path):
    folder = shutil.copytree(definitions.adapter_folder(), tmp_path / "adapter")
    with (folder / "tools.py").open("a") as file:
        file.write(f"\n\ndef novel() -> str:\n    return {body}\n")
    monkeypatch.setitem(declaration().tools, "novel", {})
    monkeypatch.setattr(definitions, "adapter_folder", lambda: folder)
    for name in ("_source", "_definitions"):
        monkeypatch.setattr(definitions, name, getattr(definitions, name).__wrapped__)
    source = minimal_server(calling("novel"))
    assert "MAX_STEPS = " in source if is_written else source is None


@pytest.mark.parametrize("case", [calling("echo", mode="low-level"), calling(OMISSIONS_TOOL)])
def test_a_report_with_no_server_says_to_use_replay(case):
    text = markdown.render(report(replace(finding("a"), case=case)))
    assert NAME in text and "Repeat it with mcp-skew replay" in text
    assert "server.py" not in text and "repro.py" not in text


def cut_down_for(case):
    """A case that lists is taken to show a fault in an item that has every member."""
    methods = (get(step.message, "method") for step in case.sends)
    return minimal_server(case, next((failure(PLACES[one]) for one in methods if one in list(PLACES)), None))


def replies(result, source):
    """What the server sent, less what differs between processes, is named after a function or was cut out."""
    sent = [json.loads(json.dumps(one.message, default=repr)) for one in result.trace.sent_by(Role.SERVER)]
    for message in sent:
        for member in LISTS.values():
            if isinstance(listed := get(message, "result", member), list):
                listed[:] = [one for one in listed if one["name"] in handlers(source)]
        if isinstance(capabilities := get(message, "result", "capabilities"), dict):
            capabilities.pop("extensions", None)
        if isinstance(get(message, "result", "resources"), list):
            # An extension that provides resources makes their list private.
            message["result"].pop("cacheScope", None)
    texts = (json.dumps(one, sort_keys=True) for one in sent)
    varying = (
        r'"requestState": "[^"]{40,}"|"title": "[^"]*(Arguments|Output)"|resolver .\w+:|errors? for [\w.<>]+'
    )
    statuses = [one.status for one in result.trace.events if isinstance(one, HttpResponse)]
    ended = result.trace.ended
    return sorted(re.sub(varying, "", text) for text in texts), sorted(statuses), ended and ended.how


def spread(target):
    """The first of the reference's cases for each server, and for one that asks also the first that it refuses."""
    chosen = {}
    for revision in {is_modern(revision): revision for revision in target.profile.revisions}.values():
        for case in cases_for(target, revision):
            source = cut_down_for(case) or ""
            names, asks = handlers(source), "declares(" in source
            # On the later era, only what is written otherwise for it.
            is_new = asks or len(names) > 1 or not names
            key = frozenset(names), case.sends[0].message["method"], revision if is_new else None
            if source:
                chosen.setdefault(
                    (key, asks and b'"roots":{' in case.capabilities + case.sends[0].data), case
                )
    return list(chosen.values())


def compare(release, transport, mode, folder, choose):
    """Play each chosen case on the adapter and on its own server.py. Returns all that was said."""
    prepared = prepare(parse_target(release))
    script = shutil.copy(Path(__file__).with_name("run_server_file.py"), folder)

    def cut_down(command):
        argv = (command.argv[0], script, transport.value)
        return replace(command, argv=argv, fork=command.fork and replace(command.fork, argv=argv))

    async def play(whole):
        # Only the reference's own cases need to know what is listed.
        target = await probe(whole) if transport is Transport.STDIO else whole.target
        cut = CaseRunner(replace(target, prepared=prepared.with_commands(cut_down)))
        cases = [case for case in choose(target) if case.revision <= RELEASES[release]]
        said, differing = [], []
        try:
            for case in cases:
                source = cut_down_for(replace(case, mode=mode))
                assert source, case
                (folder / "server.py").write_text(source, encoding="utf-8")
                # A case that races a tool's timer can end either way on a busy machine.
                for _ in range(3):
                    answers = [replies(await runner.play_alone(case), source) for runner in (cut, whole)]
                    if answers[0] == answers[1]:
                        break
                said += answers[0][0]
                differing += [(case.sends[0].data, *answers)] * (answers[0] != answers[1])
        finally:
            await cut.release()
            await whole.release()
            cut.close()
        assert not differing, "\n".join(str(part) for one in differing for part in one)
        return "\n".join(said)

    whole = CaseRunner(unprobed(Plan(()), Variant(prepared.name, Role.SERVER, transport, mode), prepared))
    try:
        return anyio.run(play, whole)
    finally:
        whole.close()


@pytest.mark.sdk
@pytest.mark.parametrize("release", RELEASES)
def test_it_answers_as_the_adapter_does_on_stdio(release, tmp_path):
    def choose(target):
        return [*(case for case in CORPUS if case.transport == "stdio"), *spread(target)]

    said = compare(release, Transport.STDIO, DEFAULT_MODE, tmp_path, choose)
    for reached in (
        "The user chose to accept",
        "did not declare",
        "postCode",
        "Half way",
        "Note: ",
        "hasMore",
        "Shelved.",
        "children",
        "A noted tool",
        "memo://notes/{name}",
    ):
        assert reached in said


@pytest.mark.sdk
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("mode", [DEFAULT_MODE, "stateless", "json", "resumable"])
def test_it_answers_as_the_adapter_does_on_http(release, mode, tmp_path):
    # What these do depends on the mode.
    own = [calling("chatty"), calling("ask_roots"), calling("ask_roots", capabilities=b'{"roots":{}}')]

    def choose(target):
        return [
            *map(target.adapted, own),
            *(case for case in CORPUS if (case.transport, case.mode) == ("http", mode)),
        ]

    assert "Logged 4 messages" in compare(release, Transport.HTTP, mode, tmp_path, choose)
