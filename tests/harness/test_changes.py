"""From two targets to a gate's findings, on a virtual clock: what is proved, masked, merged and explained."""

import math
import random
from dataclasses import replace
from itertools import count

import pytest

from harness import reports
from harness.virtual_runs import VirtualWorkers, named
from hypothesis_mcp.case import Send, messages
from hypothesis_mcp.jsontext import ABSENT, encode, get, parse
from mcp_skew.execution.worker import Worker
from mcp_skew.model.finding import Status
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.oracle.compare import Comparison, Outcome, OutcomeKind, Relation, compared
from mcp_skew.oracle.compare.outcome import InputClass, Turn, ValidInput
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.report import release_notes
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.search import gate
from mcp_skew.search.batches import Batch
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.rounds import SearchResult, compare_outcomes
from mcp_skew.search.screening import Screening
from mcp_skew.search.verify import verify
from mcp_skew.transport.connection import run_virtual
from mcp_skew.triage.contrast import Pair
from mcp_skew.triage.explained import KnownFaults
from model.features import text
from model.target import ModelLink
from model.virtual import VirtualConnector

REVISION = "2025-11-25"
REFUSED = {"content": [], "isError": True}


class Answering(ModelLink):
    """`answer(link, name, arguments)` gives the result of a tool call, or None to leave it to the model."""

    def __init__(self, answer):
        super().__init__()
        self.answer = answer

    async def send(self, action):
        message = parse(getattr(action, "data", b""))
        name, arguments = (get(message, "params", key) for key in ("name", "arguments"))
        is_call = isinstance(arguments, dict) and "id" in message and get(message, "jsonrpc") == "2.0"
        if result := is_call and self.answer(self, name, arguments):
            self.output(encode({"jsonrpc": "2.0", "id": message["id"], "result": result}) + b"\n")
        else:
            await super().send(action)


def usual(link, name, arguments):
    return None


def runner(name, answer=usual, **options):
    def connect(setup, known):
        return StdioPlayer(setup, known.barrier, started=True), Answering(answer)

    return CaseRunner(named(name, **options), VirtualConnector(connect))


def call(name, **arguments):
    request = messages.request(REVISION, "tools/call", {"name": name, "arguments": arguments})
    return messages.single(REVISION, request)


def report_of(runners, *cases, is_gate=True, has_time=True):
    result, outcomes = SearchResult(is_gate=is_gate), {}
    for one in runners:
        screening = Screening(one, Worker(), keeps_outcomes=True)
        run_virtual(screening.play([Lane(REVISION, [Entry((0, n), case) for n, case in enumerate(cases)])]))
        result.suspects.absorb(screening.found.suspects)
        for place, outcome in screening.found.outcomes.items():
            outcomes.setdefault(place, {})[one.target.name] = outcome
    targets = [one.target for one in runners]
    compare_outcomes([Batch(REVISION, cases=cases)], targets, outcomes, result)
    findings = verify(result, targets, VirtualWorkers(runners, 99 if has_time else -1), math.inf)
    names = tuple(TargetReport(one.variant.target) for one in targets)
    report = Report(0, names, tuple(findings), compared=result.candidates.tally)
    return replace(gate.with_statuses(report), fail_on="breaking") if is_gate else report


def diff(old, new, *cases, **options):
    return report_of([runner("old", old), runner("new", new)], *cases, **options)


def saying(words):
    return {"content": [text(words)]}


def refusing(refuses):
    return lambda link, name, arguments: refuses(name, arguments) and REFUSED


def reads_text_as_json(name, arguments):
    return isinstance(words := arguments.get("text"), str) and parse(words.encode()) is not ABSENT


def test_one_value_that_several_tools_reject_is_one_change_that_names_the_value():
    cases = call("echo", text="-1"), call("measure", text="null"), call("echo", text="0", extra="a")
    (change,) = diff(usual, refusing(reads_text_as_json), *cases).failing
    assert (len(change.ids), change.standing) == (3, "confirmed")
    assert change.failure.summary.endswith('with {"text":"1"}')
    assert change.where == ("tool:echo", "tool:measure")


def test_an_undeclared_argument_that_is_the_cause_stays_in_the_title():
    (change,) = diff(
        usual, refusing(lambda _, given: "extra" in given), call("echo", text="0", extra="a")
    ).failing
    assert "undeclared argument" in change.failure.summary
    assert change.case.sends[0].message["params"]["arguments"] == {"text": "a", "extra": "a"}


def test_tools_are_one_change_only_if_they_reject_one_value_or_in_the_same_words():
    def by_value(name, arguments):
        return arguments.get("text") == {"echo": "1", "measure": "x"}.get(name)

    def alike(link, name, arguments):
        return saying(f"{name} is broken") | {"isError": True}

    cases = call("echo", text="1"), call("measure", text="x")
    assert [len(diff(usual, new, *cases).findings) for new in (refusing(by_value), alike)] == [2, 1]
    assert len(diff(usual, refusing(lambda *_: True), *cases).findings) == 2


def noisy(seed, status=lambda words: "ok"):
    """A clock, a coin, and a value that each process draws once."""
    draw, clock = random.Random(seed), count(1000)

    def answer(link, name, arguments):
        link.drawn = getattr(link, "drawn", None) or draw.choice(["red", "green", "blue"])
        words = f"at {next(clock)} id {draw.getrandbits(60):x} coin {draw.random() < 0.5} colour {link.drawn}"
        return name == "echo" and saying(f"{words} status {status(arguments.get('text'))}")

    return answer


@pytest.mark.parametrize("seed", range(20))
def test_clocks_and_random_values_are_masked_and_named(seed):
    report = diff(noisy(seed), noisy(-seed - 1), *(call("echo", text=str(n)) for n in range(30)))
    assert (report.findings, report.compared.varying) == ((), {"tool:echo#/content/*/text"})


def test_a_change_on_one_input_is_found_among_the_noise_of_all_the_others():
    new = noisy(2, lambda words: "bad" if words == "a long input" else "ok")
    cases = [*(call("echo", text=str(n)) for n in range(200)), call("echo", text="a long input")]
    (change,) = diff(noisy(1), new, *cases).failing
    assert change.case == cases[-1]


def failing_at_random(seed, share):
    draw = random.Random(seed)
    return refusing(lambda *_: draw.random() < share)


def only_the_first_call(link, name, arguments):
    link.calls = getattr(link, "calls", 0) + 1
    return link.calls > 1 and REFUSED


@pytest.mark.parametrize("new", [failing_at_random(0, 0.6), only_the_first_call])
def test_a_tool_that_always_worked_and_now_often_fails_is_breaking(new):
    (change,) = diff(usual, new, *(call("echo", text=text) for text in "abcd")).failing
    assert change.failure.summary.endswith("is a tool error instead of a result, on some calls")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("share", [0.05, 0.2, 0.5])
def test_a_tool_that_fails_as_often_on_both_has_not_changed(seed, share):
    sides = failing_at_random(seed, share), failing_at_random(seed + 100, share)
    assert diff(*sides, *(call("echo", text=str(n)) for n in range(30))).findings == ()


@pytest.mark.parametrize("member", ["echo", "text", "id"])
def test_a_mended_warning_does_not_account_for_a_member_that_went_with_it(member):
    def old(link, name, arguments):
        return saying("b") | {"structuredContent": {member: 1, "n": 2}}

    def new(link, name, arguments):
        return saying('{"n":2}') | {"structuredContent": {"n": 2}}

    report = diff(old, new, call("echo", text="a"))
    assert (f"tool:echo#/structuredContent/{member}",) in [one.where for one in report.failing]
    assert [one.rule for one in report.findings if one.status is Status.FIXED] == ["structured-as-text"]


def test_a_baseline_can_tell_one_nested_member_from_another_and_a_lost_value_from_an_altered_one():
    def entry(**user):
        def data(user):
            return lambda *_: saying("a") | {"structuredContent": {"user": user}}

        (change,) = diff(data({"fax": "1", "mail": "a"}), data(user), call("echo", text="a")).failing
        return change.id, change.where

    assert len({entry(mail="a"), entry(fax="1"), entry(fax="2", mail="a")}) == 3


def test_a_difference_that_does_not_repeat_is_counted():
    once = iter([saying("odd")])
    report = diff(usual, lambda *_: next(once, None), call("echo", text="a"))
    assert (report.findings, report.compared.unrepeated) == ((), 1)


def test_a_difference_that_there_was_no_time_to_prove_is_kept_as_unconfirmed():
    (change,) = diff(usual, refusing(lambda *_: True), call("echo", text="a"), has_time=False).findings
    assert change.standing == "unconfirmed"


def test_a_milder_change_has_another_id_and_keeps_the_released_one():
    def more(link, name, arguments):
        return saying("a") | {"structuredContent": {"n": 1}, "isError": False}

    def less(link, name, arguments):
        return saying("a") | {"isError": False}

    def change(old, new):
        return next(one for one in diff(old, new, call("echo", text="a")).findings if one.grade)

    gained, lost = change(less, more), change(more, less)
    assert (gained.grade, lost.grade, gained.aliases) == (Grade.COMPATIBLE, Grade.BREAKING, (lost.id,))


def printing(*tools):
    def answer(link, name, arguments):
        if name in tools:
            link.output(b"debug\n")

    return answer


CALLS = call("echo", text="a"), call("measure", text="a")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [((), ("echo",), Status.NEW), (("echo",), (), Status.FIXED), (("echo",), ("echo",), Status.UNCHANGED)],
)
def test_a_fault_has_a_status_and_is_not_a_change_as_well(old, new, status):
    report = diff(printing(*old), printing(*new), *CALLS)
    assert [(one.rule, one.status) for one in report.findings] == [("stdout-only-messages", status)]
    assert bool(report.failing) is (status is Status.NEW)


def test_a_fault_of_both_is_new_where_only_the_new_target_has_it():
    (finding,) = diff(printing("echo"), printing("echo", "measure"), *CALLS).failing
    assert (finding.rule, finding.where, finding.targets) == (
        "stdout-only-messages",
        ("tool:measure",),
        ("new",),
    )
    assert finding.case == CALLS[1]


def test_a_fault_of_the_old_target_is_not_fixed_until_the_new_one_has_played_its_case():
    def faults(old, new):
        report = diff(old, new, *CALLS, has_time=False)
        found = [(one.status, one.standing) for one in report.findings if one.verdict.condemns]
        return found, report.compared.untried

    assert faults(printing("echo"), printing()) == ([], 1)
    assert faults(printing(), printing("echo")) == ([(Status.NEW, "unconfirmed")], 0)


@pytest.mark.parametrize(
    ("old_place", "new_place", "has_spread"),
    [(None, "server", False), (None, "tool:a", True), ("tool:b", "tool:a", True)],
)
def test_a_fault_of_the_whole_server_has_not_spread_to_an_input_on_which_both_show_it(
    old_place, new_place, has_spread
):
    cause = reports.finding("k").failure.cause
    pair = Pair("old", "new", Relation.VERSIONS, cause.transport)
    known = KnownFaults(pair, ((cause, frozenset({"old", "new"})),), reports_spread=True)
    comparison = Comparison(gained=frozenset({(cause, new_place)}), lost=frozenset({(cause, old_place)}))
    assert known.spread(comparison) == [(cause, new_place)] * has_spread


def wrapping(*tools):
    """These tools give structured content that their text does not repeat."""
    return lambda link, name, _: name in tools and saying("b") | {"structuredContent": {"length": 1}}


def silent_on(word, answer):
    class Silent(Answering):
        async def send(self, action):
            if word not in getattr(action, "data", b""):
                await super().send(action)

    def connect(setup, known):
        return StdioPlayer(setup, known.barrier, started=True), Silent(answer)

    return CaseRunner(named("old"), VirtualConnector(connect))


def status_against(old, *cases, new=None):
    report = report_of([old, runner("new", new or wrapping("echo", "measure"))], *cases)
    (status,) = (one.status for one in report.findings if one.rule == "structured-as-text")
    return status, report.compared.unmatched


def test_a_fault_of_both_is_only_counted_in_an_answer_that_the_old_target_never_gave():
    assert status_against(silent_on(b'"measure"', wrapping("echo")), *CALLS) == (Status.UNCHANGED, 1)
    assert status_against(runner("old", wrapping("echo")), *CALLS) == (Status.NEW, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_the_old_targets_silence_on_another_step_excuses_nothing(order):
    listing = Send.json(messages.request(REVISION, "prompts/list", id=2))
    both = replace(CALLS[1], steps=(*CALLS[1].steps, listing)[::order])
    old = silent_on(b'"prompts/list"', wrapping("echo"))
    assert status_against(old, CALLS[0], both) == (Status.NEW, 0)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("faulty", "expected"),
    [({"quiet"}, (Status.UNCHANGED, 1)), ({"loud"}, (Status.NEW, 0)), ({"quiet", "loud"}, (Status.NEW, 0))],
)
def test_silence_excuses_one_call_of_a_tool_and_not_the_next(order, faulty, expected):
    def faulty_on(texts):
        def answer(link, name, arguments):
            is_faulty = name == "echo" or arguments.get("text") in texts
            return saying("b" if is_faulty else '{"length":1}') | {"structuredContent": {"length": 1}}

        return answer

    requests = [
        messages.request(REVISION, "tools/call", {"name": "measure", "arguments": {"text": words}}, id)
        for id, words in enumerate(("quiet", "loud")[::order], 1)
    ]
    both = replace(CALLS[1], steps=tuple(map(Send.json, requests)))
    old = silent_on(b'"quiet"', faulty_on(()))
    assert status_against(old, CALLS[0], both, new=faulty_on(faulty)) == expected


def test_a_place_that_is_new_on_one_input_is_not_counted_as_unmatched_for_another():
    old = silent_on(b'"q"', wrapping("echo"))
    assert status_against(old, *CALLS, call("measure", text="q")) == (Status.NEW, 0)


@pytest.mark.parametrize(
    ("old_kinds", "is_unanswered"),
    [
        ([OutcomeKind.RESULT, OutcomeKind.NO_RETURN], True),
        ([OutcomeKind.NO_REPLY], True),
        ([OutcomeKind.ERROR], False),
        ([OutcomeKind.NO_REPLY, OutcomeKind.RESULT], False),
    ],
)
def test_a_second_step_is_unanswered_if_it_hung_or_silence_kept_it_from_being_sent(old_kinds, is_unanswered):
    def turns(kinds):
        input = InputClass.valid(ValidInput.REQUEST, "a")
        return tuple(Turn(f"a {n}", "a", input, kind) for n, kind in enumerate([OutcomeKind.OPEN, *kinds]))

    fault = reports.finding("k").failure.cause, None
    new = Outcome(turns([OutcomeKind.RESULT] * 2), "server", frozenset({fault}), frozenset({(fault, "a 2")}))
    assert bool(compared([Outcome(turns(old_kinds))], [new]).unanswered) is is_unanswered


@pytest.mark.parametrize(("verdict", "has_spread"), [(Verdict.CRASH, True), (Verdict.VIOLATION, False)])
@pytest.mark.parametrize("lacks_answer", [True, False])
def test_a_crash_of_both_is_new_even_where_the_old_target_has_no_answer_or_item(
    verdict, has_spread, lacks_answer
):
    cause = replace(reports.finding("k").failure.cause, verdict=verdict)
    pair, faults = Pair("old", "new", Relation.VERSIONS, cause.transport), frozenset({(cause, "tool:a")})
    undeclared = frozenset(() if lacks_answer else {"tool:a"})
    known = KnownFaults(pair, ((cause, frozenset({"old", "new"})),), True, undeclared)
    comparison = Comparison(gained=faults, unanswered=faults if lacks_answer else frozenset())
    assert known.spread(comparison) == [*faults] * has_spread
    assert known.without_counterpart(comparison) == [*faults] * (not has_spread)


def without(runner, tool, omitted=None):
    """A target that does not list a tool. With `omitted`, it is a reference server."""
    profile = runner.target.profile
    known = profile.by_revision[REVISION]
    catalog = replace(known.catalog, tools=[one for one in known.catalog.tools if one["name"] != tool])
    by_revision = {REVISION: replace(known, catalog=catalog)}
    runner.target = replace(runner.target, profile=replace(profile, by_revision=by_revision, omitted=omitted))
    return runner


@pytest.mark.parametrize(("omitted", "status"), [(None, Status.NEW), ({"/tools/nap"}, Status.UNCHANGED)])
def test_a_fault_of_both_is_new_in_an_added_tool_unless_the_old_reference_could_not_declare_that(
    omitted, status
):
    old = without(runner("old", printing("echo")), "measure", omitted and frozenset(omitted))
    report = report_of([old, runner("new", printing("echo", "measure"))], *CALLS)
    assert [one.status for one in report.findings if one.rule == "stdout-only-messages"] == [status]
    counted = "Places of a shared fault where the old target has no answer or item, summed over modes: 1."
    assert (counted in release_notes.coverage_lines(report)) is (status is Status.UNCHANGED)


def test_a_fault_that_is_mended_in_one_place_does_not_fail_the_gate():
    report = diff(printing("echo", "measure"), printing("echo"), *CALLS)
    assert ([one.grade for one in report.findings], report.failing) == ([None, Grade.COMPATIBLE], ())


@pytest.mark.parametrize("is_still_wrong", [True, False])
def test_a_case_that_a_rule_condemns_is_still_compared(is_still_wrong):
    def new(link, name, arguments):
        if is_still_wrong:
            link.output(b"debug\n")
        return saying("b") | {"isError": False}

    def old(link, name, arguments):
        link.output(b"debug\n")
        return saying("a") | {"isError": False}

    (change,) = diff(old, new, call("echo", text="a")).failing
    assert (change.grade, change.where) == (Grade.BREAKING, ("tool:echo#/content/*/text",))


def test_a_valid_call_that_now_fails_is_no_fix_of_its_faulty_result():
    report = diff(lambda *_: {"content": 7}, lambda *_: REFUSED, call("echo", text="a"))
    assert [one.grade for one in report.failing] == [Grade.BREAKING]


def test_a_revision_that_only_one_speaks_is_a_change():
    runners = [runner("old", speaks=["2025-06-18", REVISION]), runner("new", speaks=[REVISION, "2026-07-28"])]
    found = [(one.grade, one.failure.summary) for one in report_of(runners, call("echo", text="a")).findings]
    assert found == [
        (Grade.BREAKING, "The server no longer speaks 2025-06-18"),
        (Grade.COMPATIBLE, "The server now speaks 2026-07-28"),
    ]


def test_a_run_groups_all_its_targets_by_what_they_do():
    answers = {"a": usual, "b": usual, "c": refusing(lambda *_: True), "d": refusing(lambda *_: True)}
    runners = [runner(name, answer) for name, answer in answers.items()]
    (change,) = report_of(runners, call("echo", text="a"), is_gate=False).findings
    assert [(one.targets, one.outcome) for one in change.groups] == [
        (("a", "b"), "a result"),
        (("c", "d"), "a tool error"),
    ]
    assert change.status is None
