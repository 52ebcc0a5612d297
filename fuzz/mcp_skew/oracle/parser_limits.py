"""JSON that is right by the grammar, but that RFC 8259 lets a parser refuse or read in more than one way."""

import json
import re
from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, STRING, Json, deeper_than, encode, walk
from mcp_skew.model.identity import Token

# RFC 8259 lets a parser set limits, and names only one: integers are interoperable up to 2^53 - 1.
# These are the harness's choice. Within them, a refusal is not put down to a parser's limits.
SAFE_DEPTH = 48
SAFE_SIZE = 2**20
_LARGEST_INTEGER = 2**64

_FOLD_NUMBERS = bytes.maketrans(b"123456789ED", b"000000000ed")
_STRING_OR_BRACKET = re.compile(STRING.pattern + rb"|[\[\]{}]", re.DOTALL)
_LEVELS_AT_ONCE = 100


class Limit(Token):
    """What a parser may stop at."""

    DEPTH = "deep nesting", "deep nesting"
    SIZE = "a great size", "over 1 MiB of JSON"
    NUMBER = "a huge number", "a number beyond 64 bits"
    SURROGATE = "a lone surrogate", "a lone surrogate"
    REPEATED_NAME = "a repeated name", "a repeated member name"


def may_hold_extremes(data: bytes) -> bool:
    """A fast test that passes all JSON with a surrogate escape, 20 digits in a row or a 3-digit exponent."""
    folded = data.translate(_FOLD_NUMBERS)
    return b"\\ud" in folded or b"0" * 20 in folded or b"0e000" in folded or b"0e+000" in folded


def limits_met(data: bytes, message: Json) -> Iterator[Limit]:
    """`message` is `data` parsed, or its outline. A limit may come more than once."""
    if len(data) > SAFE_SIZE:
        yield Limit.SIZE
    if deeper_than(data, SAFE_DEPTH):
        yield Limit.DEPTH
        return
    for path, value in walk(message) if may_hold_extremes(data) else ():
        if type(value) in (int, float) and abs(value) > (_LARGEST_INTEGER if type(value) is int else 1.7e308):
            yield Limit.NUMBER
        texts = [text for text in (value, *path[-1:]) if isinstance(text, str)]
        if any("\ud800" <= character <= "\udfff" for text in texts for character in text):
            yield Limit.SURROGATE
    # Parsing drops a repeated key, so bytes that survive a round trip have none.
    if encode(message) != data:
        repeated = []
        json.loads(
            data,
            parse_int=len,
            object_pairs_hook=lambda pairs: repeated.append(len(pairs) != len(dict(pairs))),
        )
        yield from [Limit.REPEATED_NAME] * any(repeated)


def outline(data: bytes) -> Json:
    """The value of JSON that is too much for `parse`, with 0 for what is deepest. ABSENT if it is not JSON."""
    # The text is read a hundred levels at a time, the innermost first.
    pieces, depth, start = [b""], 0, 0
    try:
        for found in _STRING_OR_BRACKET.finditer(data):
            if found[0] in (b"[", b"{") and (depth := depth + 1) % _LEVELS_AT_ONCE == 0:
                pieces[-1:], start = [pieces[-1] + data[start : found.start()], b""], found.start()
            elif found[0] in (b"]", b"}") and (depth := depth - 1) % _LEVELS_AT_ONCE == _LEVELS_AT_ONCE - 1:
                _read(pieces.pop() + data[start : found.end()])
                pieces[-1], start = pieces[-1] + b" 0 ", found.end()
        return _read(pieces[0] + data[start:]) if len(pieces) == 1 else ABSENT
    except (ValueError, IndexError):
        return ABSENT


def _read(data: bytes) -> Json:
    # Python refuses an integer of thousands of digits, and `int` refuses NaN and Infinity, which are not JSON.
    return json.loads(data.decode(), parse_int=lambda digits: int(digits[:100]), parse_constant=int)
