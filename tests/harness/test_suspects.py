from dataclasses import replace

from harness import reports
from hypothesis_mcp.case import messages
from mcp_skew.search.rounds import SearchResult
from mcp_skew.triage.suspects import Example, Suspect, Suspects

FAILURE = replace(reports.finding("k").failure, method=None)


def gathered(*examples):
    suspects = Suspects()
    for number, example in enumerate(examples):
        suspects.add("a", Suspect.of(example, (number % 2, 9 - number)))
    (suspect,) = suspects.values()
    return suspect


def silence(data, defects):
    return Example(
        FAILURE, messages.single(reports.REVISION, data), wait_cut_short=True, defects=("a defect",) * defects
    )


def test_slow_replies_to_nearly_lawful_input_do_not_crowd_out_a_true_silence():
    slow = [silence(messages.envelope("ping", {"_meta": number}), 1) for number in range(1, 7)]
    true = silence(b"7", 2)
    assert gathered(*slow, true).examples == gathered(true, *reversed(slow)).examples == [slow[0], true]


def test_the_first_example_is_counted_through_the_batches_in_their_order():
    suspect = gathered(*(silence(b"7", 2) for _ in range(4)))
    result = SearchResult(sizes={0: (reports.REVISION, 20), 1: ("unspoken", 9), 2: (reports.REVISION, 30)})
    positions = [result.position(reports.probed(), place) for place in (suspect.first, (2, 5))]
    assert (suspect.first, positions) == ((0, 7), [8, 26])


def test_an_item_that_always_fails_is_no_place_of_a_fault_that_needs_an_unusual_value():
    def seen(where, **cause):
        failure = replace(FAILURE, cause=replace(FAILURE.cause, **cause), where=where)
        return Suspect.of(Example(failure, messages.single(reports.REVISION, where.encode())))

    def places(*suspects):
        all_of_them = Suspects()
        for one in suspects:
            all_of_them.add("a", one)
        return {
            (one.cause.item, *one.places, one.examples[0].failure.where) for _, one in all_of_them.distinct()
        }

    unusual, own = frozenset({"empty text"}), ("tool:a", "tool:a", "tool:a")
    assert places(seen("tool:a", item="tool:a"), seen("tool:a", traits=unusual)) == {own}
    both = (seen(where, traits=unusual) for where in ("tool:a", "tool:b"))
    assert places(seen("tool:a", item="tool:a"), *both) == {own, ("", "tool:b", "tool:b")}
