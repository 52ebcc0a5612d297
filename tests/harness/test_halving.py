import random

import pytest

from harness.wrapping import unwrapped
from mcp_skew.cli import main
from mcp_skew.report import commit_bisection
from mcp_skew.search.bisect import Bisection, Result
from mcp_skew.triage.halving import MOST_SKIPS, halve

STATES = {"p": "passes", "f": "fails", "o": "other"}


def halved(picture):
    """One letter for each commit; ? cannot be judged."""
    truth, asked = {f"c{index}": STATES.get(letter) for index, letter in enumerate(picture)}, []

    def judge(wanted):
        asked.extend(wanted)
        return {commit: truth[commit] for commit in wanted}

    known = halve(list(truth), judge)
    assert len(asked) == len(set(asked))
    return Bisection(tuple(truth), {commit: Result(state, "why") for commit, state in known.items()}, ())


def lines(part, found, *saved):
    return list(part(found, *saved, {commit: f"Subject of {commit}" for commit in found.releases}))


def answer(picture):
    return lines(commit_bisection.answer, halved(picture), None)[1:]


def test_any_boundary_of_a_long_line_takes_a_logarithmic_number_of_builds():
    for first_bad in range(1, 256):
        found = halved("p" * first_bad + "f" * (256 - first_bad))
        assert len(found.results) <= 2 + 8
        assert {f"c{first_bad - 1}", f"c{first_bad}"} <= found.results.keys()


def test_a_few_skips_leave_open_only_what_running_every_commit_would():
    for seed in range(300):
        chance = random.Random(seed)
        letters = ["p"] * chance.randint(1, 20) + ["f"] * chance.randint(1, 20)
        for _ in range(chance.randrange(MOST_SKIPS)):
            letters[chance.randrange(len(letters))] = "?"
        picture = "".join(letters)
        if "p" in picture and "f" in picture:
            assert {f"c{picture.rindex('p')}", f"c{picture.index('f')}"} <= halved(picture).results.keys()


def test_a_long_broken_stretch_is_bounded_but_not_built_throughout():
    picture = "p" * 50 + "?" * 200 + "f" * 50
    assert len(halved(picture).results) < 30
    heading, *listed = answer(picture)
    assert heading == "Introduced in one of 201 commits, c50 to c250, which the skipped commits leave open:"
    assert (len(listed), listed[6], listed[-1]) == (13, "    ... 189 more", "    c250  Subject of c250")


def test_a_boundary_beside_a_long_broken_stretch_is_found():
    assert answer("p" * 5 + "?" * 200 + "ppfff") == ["Introduced in c207: Subject of c207"]
    assert answer("?" * 200 + "ffppp") == ["Fixed in c202: Subject of c202"]


def test_each_boundary_between_three_behaviours_is_found():
    assert {"c2", "c3", "c6", "c7"} <= halved("pppoooofff").results.keys()


def test_ends_that_agree_name_no_commit_and_say_what_was_inferred():
    found = halved("ppfpp")
    assert lines(commit_bisection.answer, found, None) == [
        "Tried 2 of 5 commits. What came and went among the rest is missed; --all runs every one.",
        "No commit is named: it passes on each that was judged, from c0 to c4.",
    ]
    assert "... 3 commits inferred from those on either side" in lines(commit_bisection.table, found)


def test_nothing_is_inferred_of_a_line_that_cannot_be_judged():
    found = halved("?" * 100)
    assert (len(found.results), answer("?" * 100)) == (MOST_SKIPS, ["No commit could be judged."])
    table = lines(commit_bisection.table, found)
    assert table[:2] == ["c0  Subject of c0", "    skipped: why"]
    assert table[2].endswith("commits not run")


def test_a_judge_that_stops_ends_the_search():
    assert halve(["a", "b", "c"], lambda wanted: {"a": "passes"}) == {"a": "passes"}


def test_a_boundary_at_which_a_dependency_moved_says_so():
    results = {
        "a": Result("passes", "", frozenset({"anyio 4.9", "h11 0.16"})),
        "b": Result("fails", "", frozenset({"anyio 4.10", "h11 0.16"})),
    }
    said = lines(commit_bisection.answer, Bisection(("a", "b"), results, ()), None)
    assert said[-1].endswith("may be the cause: anyio 4.9 -> anyio 4.10")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--commits", "a..b"], "--commits needs a REPOSITORY"),
        (["git+file:///sdk"], "add --commits OLD..NEW"),
        ([".", "--commits", "a"], "--commits takes OLD..NEW"),
    ],
)
def test_wrong_usage(words, message, capsys):
    assert main(["bisect", *words, "--case", "id-echoed-ce179164"]) == 2
    assert message in unwrapped(capsys.readouterr().err)
