"""How the stdio player and the runner wait, and when they use a connection again. The clock is virtual."""

import json
from functools import partial

import pytest

from hypothesis_mcp.case import Case, HangUp, Send, messages
from hypothesis_mcp.jsontext import encode
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.variant import Role
from mcp_skew.protocol import reuse
from mcp_skew.protocol.actions import CloseInput
from mcp_skew.runner.probe import probe
from mcp_skew.transport.connection import run_virtual
from model.target import ModelLink, runner_over

TIMEOUT = 2.0
NEVER = 1e9


class SlowLink(ModelLink):
    """Holds back each reply that mentions one of the words in `delays`, for that word's seconds."""

    def __init__(self, delays):
        super().__init__()
        self._delays = delays

    def output(self, data):
        delay = max((seconds for word, seconds in self._delays.items() if word.encode() in data), default=0)
        self.clock.later(delay, partial(super().output, data))


class StarvedLink(SlowLink):
    """Its target has the processor for a tenth of the time, and only that is counted."""

    async def receive(self, seconds):
        inputs, elapsed = await super().receive(seconds)
        return inputs, elapsed / 10


def runner_of(new_link):
    runner = runner_over(new_link, timeout=TIMEOUT)
    run_virtual(probe(runner, generating=False))
    run_virtual(runner.release())
    runner.connector.opened.clear()
    return runner


def echo(text, id=1, **options):
    params = {"name": "echo", "arguments": {"text": text}}
    return Send.json(messages.request(V2025_11_25, "tools/call", params, id), **options)


def case(*steps, **options):
    return Case(V2025_11_25, steps, **options)


def rules_broken(played):
    return [failure.cause.rule for failure in played.judgement.failures]


def ids(trace, role):
    return [event.message.get("id") for event in trace.sent_by(role)]


@pytest.mark.parametrize(
    ("link", "delay", "broken"),
    [
        (SlowLink, 0.95 * TIMEOUT, []),
        (SlowLink, 1.1 * TIMEOUT, ["request-answered"]),
        (StarvedLink, 9.5 * TIMEOUT, []),
        (StarvedLink, 11 * TIMEOUT, ["request-answered"]),
    ],
)
def test_a_reply_is_missing_only_once_the_target_has_had_the_whole_timeout(link, delay, broken):
    played = run_virtual(runner_of(partial(link, {"tardy": delay})).play(case(echo("tardy"))))
    assert (rules_broken(played), played.trace.wait_cut_short) == (broken, False)


@pytest.mark.parametrize(("delay", "wait_cut_short"), [(0, False), (TIMEOUT / 2, True)])
def test_a_short_wait_before_the_handshake_is_recorded(delay, wait_cut_short):
    junk_first = case(Send(b"{"), Send.json(messages.initialize(V2025_11_25)), handshake=False)
    played = run_virtual(runner_of(partial(SlowLink, {"-32700": delay})).play(junk_first))
    assert played.trace.wait_cut_short is wait_cut_short


def test_a_server_that_answers_no_barrier_is_unresponsive():
    delays = {}
    runner = runner_of(partial(SlowLink, delays))
    run_virtual(runner.play(case(echo("a"))))
    delays["jsonrpc"] = NEVER
    played = run_virtual(runner.play(case(echo("a"))))
    assert (played.trace.ended.how, played.used_up_connection) == ("unresponsive", True)


def test_a_refused_opening_leaves_the_connection_for_the_next():
    runner = runner_of(ModelLink)
    refused = case(Send.json(messages.envelope("initialize", {})), handshake=False)
    accepted = case(Send.json(messages.initialize(V2025_11_25)), handshake=False)
    results, counts = [], []
    for one in (refused, refused, accepted, case(echo("a")), refused):
        (reply,) = run_virtual(runner.play(one)).trace.sent_by(Role.SERVER)
        results.append("result" in reply.message)
        counts.append(len(runner.connector.opened))
    assert results == [False, False, True, True, False]
    assert counts == [1, 1, 1, 1, 2]


PARSE_ERROR = b'{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}\n'
PING = Send.json(messages.harmless(V2025_11_25))


class LastWordsLink(ModelLink):
    def __init__(self, last_words):
        super().__init__()
        self._last_words = last_words

    async def send(self, action):
        if isinstance(action, CloseInput) and self._last_words:
            self.output(self._last_words)
        await super().send(action)


@pytest.mark.parametrize(
    ("sent", "last_words", "broken"),
    [
        (Send(PING.data[:20], newline=False), PARSE_ERROR, []),
        (Send(PING.data[:20], newline=False), b"", []),
        (Send(PING.data, newline=False), PARSE_ERROR, []),
        (Send(PING.data, newline=False), b'{"jsonrpc":"2.0","id":1,"result":{}}\n', []),
        (Send(b"{", newline=False), PARSE_ERROR.replace(b"32700", b"32603"), ["invalid-input-code"]),
        (PING, PARSE_ERROR, ["one-reply"]),
    ],
)
def test_an_unfinished_last_line_may_be_answered_but_the_end_of_input_may_not(sent, last_words, broken):
    runner = runner_of(partial(LastWordsLink, last_words))
    assert rules_broken(run_virtual(runner.play_alone(case(sent, HangUp())))) == broken


def played_together(delays):
    """Calls that a first silence has taught the runner not to wait for, each on its own."""
    runner = runner_of(partial(SlowLink, delays | {"lost": NEVER}))
    run_virtual(runner.play_alone(case(echo("lost")), timeout_fraction=1))
    runner.connector.opened.clear()
    results = run_virtual(runner.play_together([case(echo(word)) for word in delays], cold=False))
    return [rules_broken(results[case(echo(word))]) for word in delays], runner.connector.opened


def test_silences_share_one_wait():
    broken, (connection,) = played_together(dict.fromkeys(["first", "second", "third"], NEVER))
    assert broken == [["request-answered"]] * 3
    assert TIMEOUT <= connection.link.clock.now < 2 * TIMEOUT


def test_a_late_reply_during_the_shared_wait_is_noticed():
    broken, connections = played_together({"first": NEVER, "second": 0.9 * TIMEOUT, "third": NEVER})
    assert broken == [["request-answered"], [], ["request-answered"]]
    assert len(connections) == 4


@pytest.mark.parametrize(("cancelled", "broken"), [("asked", []), ("never asked", ["cancels-only-own"])])
def test_a_server_may_give_up_on_a_request_that_it_sent_in_an_earlier_case(cancelled, broken):
    before_reply = {
        b"first": messages.envelope("ping", {}, "asked"),
        b"second": messages.envelope("notifications/cancelled", {"requestId": cancelled}),
    }

    class Impatient(ModelLink):
        def output(self, data):
            own = (encode(one) + b"\n" for word, one in before_reply.items() if word in data)
            super().output(b"".join(own) + data)

    runner = runner_of(Impatient)
    played = [run_virtual(runner.play(case(echo(word)), careful=False)) for word in ("first", "second")]
    assert ([rules_broken(one) for one in played], len(runner.connector.opened)) == ([[], broken], 1)


def test_ids_are_new_on_the_wire_and_the_cases_own_in_a_careful_trace():
    runner = runner_of(ModelLink)
    traces = [run_virtual(runner.play(case(echo("a")), careful=True)).trace for _ in range(3)]
    (connection,) = runner.connector.opened
    assert (
        len({one.sends[0].message["id"] for one in connection.history[True] if one.label != reuse.OWN}) == 3
    )
    assert [(ids(one, Role.CLIENT), ids(one, Role.SERVER)) for one in traces] == [([1], [1])] * 3


def test_renumbering_keeps_twins_and_cancellations_in_step():
    cancel = Send.json(messages.envelope("notifications/cancelled", {"requestId": 7}))
    twins = reuse.renumbered(case(echo("a", 7), echo("a", "7"), cancel), 5)
    number, text, notice = (step.message for step in twins.steps)
    assert number["id"] != 7
    assert (text["id"], notice["params"]["requestId"]) == (str(number["id"]), number["id"])


@pytest.mark.parametrize("id", ["1", 0, -1, 2**53, None])
def test_an_id_that_is_under_test_is_not_renumbered(id):
    assert reuse.renumbered(case(echo("a", id)), 5) == case(echo("a", id))


@pytest.mark.parametrize("first", [messages.envelope("ping", id={}), [messages.envelope("ping", id=7)]])
def test_the_refusal_of_an_earlier_step_does_not_end_the_wait_for_a_reply(first):
    runner = runner_of(lambda: SlowLink({"slowly": 0.5}))
    played = run_virtual(runner.play(case(Send.json(first, wait=False), echo("slowly"))))
    assert [x.code for x in played.view.exchanges[:1]] == [-32600]
    assert played.view.exchanges[1].succeeded


class StrictLink(SlowLink):
    """It refuses request 7 without naming it, as a server may when a request has an extra member."""

    def output(self, data):
        refusal = b'{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}\n'
        super().output(refusal if json.loads(data).get("id") == 7 else data)


@pytest.mark.parametrize(
    "steps",
    [
        [Send.json(messages.envelope("ping", id=7) | {"extra": 1}, wait=False), echo("slowly")],
        [Send(b"{\n{", wait=False), echo("slowly")],
        [Send(b"{\n{\n" + echo("slowly").data)],
    ],
)
def test_no_refusal_of_another_line_ends_the_wait_for_a_reply(steps):
    played = run_virtual(runner_of(lambda: StrictLink({"slowly": 0.5})).play(case(*steps)))
    *refused, call = played.view.exchanges
    assert all(x.code in (-32600, -32700) for x in refused) and call.succeeded
