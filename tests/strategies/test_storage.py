"""JSON on the wire, and cases in files."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypothesis_mcp import REVISIONS, Case, CaseError, Send, jsontext, sweep
from hypothesis_mcp.generate import boundaries
from hypothesis_mcp.jsontext import ABSENT, NotJson, TooBig, decode, encode, get, put, same


def through_a_file(case):
    stored = json.dumps(case.to_json(), ensure_ascii=False, allow_nan=False).encode()
    return Case.from_json(json.loads(stored))


@given(st.lists(st.binary() | st.sampled_from(boundaries.DOUBTFUL_LITERALS)), st.booleans())
def test_any_bytes_survive_a_file(steps, handshake):
    case = Case(REVISIONS[0], tuple(map(Send, steps)), handshake)
    assert through_a_file(case) == case


def test_the_whole_sweep_survives_a_file():
    assert [case.label for case in sweep(REVISIONS[-1]) if through_a_file(case) != case] == []


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ((), [], "not array"),
        (("format",), 2, "format 2 is unknown"),
        (("format",), True, "not boolean"),
        (("revision",), ABSENT, '"revision" is missing'),
        (("handshake",), 0, "type boolean"),
        (("steps", 0), {}, "step 1: expected one of"),
        (("steps", 0), {"send": 1, "sesion": "b"}, "step 1: a send has no member 'sesion'; known: answers"),
        (("steps", 0), {"send_base64": "!"}, "step 1: .*base64"),
        (("steps", 0), {"send_text": "\ud800"}, "step 1: .*surrogate"),
    ],
)
def test_a_bad_stored_case_names_the_cause(path, value, cause):
    with pytest.raises(CaseError, match=cause):
        Case.from_json(put(Case(REVISIONS[0], (Send(b"a"),)).to_json(), path, value))


@pytest.mark.parametrize("data", boundaries.MALFORMED_LITERALS)
def test_decoding_is_strict(data):
    with pytest.raises(NotJson):
        decode(data)


@pytest.mark.parametrize("data", [b"[" * 201 + b"]" * 201, b"9" * 5000], ids=["deep", "long"])
def test_json_out_of_reach_is_told_from_malformed(data):
    with pytest.raises(TooBig):
        decode(data)


@pytest.mark.parametrize("value", ['"' + "[" * 500, "\ud800", "é\n", {"a": [None, 1.5, 2**64]}], ids=range(4))
def test_encoding_round_trips_on_one_line(value):
    assert decode(encode(value)) == value
    assert b"\n" not in encode(value)


def test_equality_is_that_of_json():
    assert same({"a": [1]}, {"a": [1.0]})
    assert not same({"a": [1]}, {"a": [True]})


def test_paths():
    value = {"a/~": [1, None]}
    assert jsontext.path_of(jsontext.pointer(("a/~", 1))) == ("a/~", 1)
    assert [get(value, "a/~", index) for index in (1, 2, -3, "a")] == [None, ABSENT, ABSENT, ABSENT]
    assert put(value, ("a/~", 0), ABSENT) == {"a/~": [None]}
    assert value == {"a/~": [1, None]}
