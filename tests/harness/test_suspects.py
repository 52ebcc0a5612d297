from dataclasses import replace

from harness import reports
from hypothesis_mcp.case import messages
from mcp_skew.search.screening import Counts
from mcp_skew.triage.suspects import Example, Suspect, Suspects

SIGHTING = replace(reports.finding("k").failure, method=None)


def gathered(*examples):
    suspects = Suspects()
    for number, example in enumerate(examples):
        suspects.add("a", Suspect.of(example, (number % 2, 9 - number)))
    (suspect,) = suspects.values()
    return suspect


def silence(data, defects):
    return Example(SIGHTING, messages.single(reports.REVISION, data), wait_cut_short=True, defects=defects)


def test_slow_replies_to_nearly_lawful_input_do_not_crowd_out_a_true_silence():
    slow = [silence(messages.envelope("ping", {"_meta": number}), 1) for number in range(6)]
    true = silence(b"7", 2)
    assert gathered(*slow, true).examples == gathered(true, *reversed(slow)).examples == [slow[0], true]


def test_the_first_sighting_is_counted_through_the_units_in_their_order():
    suspect = gathered(*(silence(b"7", 2) for _ in range(4)))
    counts = Counts()
    counts.by_unit.update({0: 20, 1: 30})
    assert (suspect.first, counts.position(suspect.first), counts.position((1, 5))) == ((0, 7), 7, 25)
