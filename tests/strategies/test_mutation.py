import asyncio
from random import Random

from hypothesis_mcp import Case, Send, Spec, sweep
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.http import sweep_http
from hypothesis_mcp.generate.mutation import MAX_STEPS, Mutator, with_word
from hypothesis_mcp.jsontext import get
from mcp_skew.inprocess import loop as virtual
from mcp_skew.store.fuzz_inputs import from_bytes, to_bytes

REVISIONS = ["2025-06-18", "2026-07-28"]


def test_chains_of_mutations_stay_cases_and_often_stay_valid():
    seeds = [c for r in REVISIONS for c in (*sweep(r), *sweep_http(r, Catalog())) if len(to_bytes(c)) < 2000]
    mutator, random = Mutator(Spec(), seeds, lambda data: data[1:] + b"\xff"), Random(0)
    lawful = [case for case in seeds if not case.label and len(case.steps) == 1 and case.transport == "stdio"]
    changed = valid = 0
    for _ in range(240):
        case = parent = random.choice(lawful)
        for depth in range(8):
            case = (
                mutator.mutate(case, random)
                if depth != 4
                else mutator.cross(case, random.choice(seeds), random)
            )
            assert Case.from_json(case.to_json()) == case and len(case.steps) <= MAX_STEPS
            if depth == 0 and case != parent:
                schema, message = Spec()[case.revision], case.sends[0].message
                method, params = get(message, "method"), get(message, "params")
                changed += 1
                valid += (
                    isinstance(method, str)
                    and isinstance(params, dict)
                    and not schema.flaws(schema.params(method), params)
                )
    assert changed > 160 and 0.3 < valid / changed < 0.95


def test_a_word_is_tried_in_each_string_and_as_a_member():
    case = Case(REVISIONS[0], (Send.json(envelope("prompts/get", {"name": "a", "arguments": {"who": "b"}})),))
    tried = [one.sends[0].message["params"] for one in with_word(case, "W")]
    assert {"name": "a", "arguments": {"who": "W"}} in tried
    assert {"name": "a", "arguments": {"who": "b", "W": "a"}} in tried


def test_any_bytes_are_an_input():
    assert from_bytes(b"\x01a\nb", REVISIONS, "stdio") == Case(REVISIONS[1], (Send(b"a"), Send(b"b")))


def test_the_virtual_loop_skips_sleeps_notes_lost_exceptions_and_breaks_a_hang(monkeypatch):
    monkeypatch.setattr(virtual, "HANG_SECONDS", 0.1)
    loop = virtual.Loop()

    async def later(action):
        await asyncio.sleep(3600)
        action()

    loop.create_task(later(lambda: 1 / 0))
    assert loop.step(lambda: bool(loop.raised), 7200)
    assert loop.time() == 3600 and "ZeroDivisionError" in loop.raised[0]

    stuck = loop.create_task(later(lambda: any(False for _ in range(10**10))))
    assert not loop.step(stuck.done, 7200)
    loop.end(stuck)
    loop.close()
