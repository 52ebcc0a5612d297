import random
from itertools import pairwise

import pytest
from packaging.specifiers import SpecifierSet

from harness.wrapping import unwrapped
from mcp_skew.cli import main
from mcp_skew.report import bisection
from mcp_skew.search.bisect import Bisection, Result
from mcp_skew.triage.bisect import STRIDE, pin, search, spans

RELEASES = [f"1.{minor}.0" for minor in range(50)] + [f"2.{minor}.0" for minor in range(11)]


def searched(truth, **options):
    asked = []

    def judge(wanted):
        asked.extend(wanted)
        return {release: truth[release] for release in wanted}

    known = search(list(truth), judge, **options)
    assert len(asked) == len(set(asked))
    return known


def history(seed):
    chance, state, truth = random.Random(seed), "good", {}
    for release in RELEASES[chance.randrange(len(RELEASES)) :]:
        state = chance.choice(["good", "bad", None]) if chance.random() < 0.25 else state
        truth[release] = state
    return truth


def test_boundaries_are_real_and_long_stretches_are_found():
    for seed in range(300):
        truth = history(seed)
        releases = list(truth)
        found = spans(releases, searched(truth, hints=random.Random(seed).sample(RELEASES, seed % 4)))
        assert [release for span in found for release in span.releases] == releases
        for before, after in pairwise(found):
            assert truth[before.releases[-1]] == before.state != after.state == truth[after.releases[0]]
        told = {release: span.state for span in found for release in span.releases}
        for span in spans(releases, truth):
            assert len(span.releases) < STRIDE or {told[r] for r in span.releases} == {span.state}


def test_all_is_exact_and_its_pin_admits_no_bad_release():
    for seed in range(300):
        truth = history(seed)
        assert searched(truth, everything=True) == truth
        specifier = pin(spans(list(truth), truth), "good")
        good = [release for release in truth if truth[release] == "good"]
        assert (specifier is None) == (not good)
        if good:
            admitted = list(SpecifierSet(specifier).filter(truth))
            assert good[-1] in admitted
            assert "bad" not in [truth[release] for release in admitted]


def test_a_hint_is_a_place_to_look_and_most_releases_are_not_run():
    truth = dict.fromkeys(RELEASES, "good") | {"1.6.0": "bad"}
    assert len(searched(truth)) < len(RELEASES) / 3
    assert "bad" not in searched(truth).values()
    assert searched(truth, hints=["1.6.0", "9.9"])["1.6.0"] == "bad"


def test_a_judge_that_stops_ends_the_search():
    assert search(RELEASES, lambda wanted: {wanted[0]: "good"}) == {"1.0.0": "good"}


def drawn(picture, states):
    truth = {f"1.{minor}.0": states.get(letter) for minor, letter in enumerate(picture)}
    results = {release: Result(state, "why") for release, state in truth.items()}
    return Bisection(tuple(truth), results, tuple(spans(list(truth), truth)))


@pytest.mark.parametrize(
    ("picture", "specifier"),
    [
        ("ggbb", "<1.2"),
        ("g?b", "<1.1"),
        ("bbg", ">=1.2"),
        ("gbbg", "!=1.1.0,!=1.2.0"),
        ("gbbbbbbgb", ">=1.7,<1.8"),
        ("?g?", ""),
        ("b?", None),
    ],
)
def test_pins(picture, specifier):
    assert pin(drawn(picture, {"g": "good", "b": "bad"}).spans, "good") == specifier


def test_a_skipped_release_widens_a_boundary_and_is_named():
    found = drawn("f?fp?f", {"f": "fails", "p": "passes"})
    assert list(bisection.fault(found)) == [
        "Fails on 1.0.0 to 1.2.0: already in 1.0.0, fixed in 1.3.0.",
        "Fails on 1.5.0: introduced in one of 1.4.0 to 1.5.0, still open in 1.5.0.",
    ]
    assert list(bisection.table(found))[-4:-2] == ["1.4.0  skipped", "    1.4.0: why"]


def test_a_change_names_both_sides():
    found = drawn("aab", {"a": "a result", "b": "an error"})
    assert list(bisection.change(found)) == ["Changed in 1.2.0: a result -> an error"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mcp"], "needs --case"),
        (["--case", "absent.json"], "absent.json"),
        (["--server", "absent.py"], "does not exist"),
        (["--server", "s.py", "--requirements", "r.txt"], "asks for no known SDK"),
        (["git+file:///sdk", "--server", "s.py"], "not a range"),
    ],
)
def test_wrong_usage(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.txt").write_text("httpx\n")
    assert main(["bisect", *words]) == 2
    assert message in unwrapped(capsys.readouterr().err)
