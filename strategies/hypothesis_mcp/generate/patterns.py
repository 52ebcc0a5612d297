"""Write text that a simple regular expression matches.

The pattern is a stranger's. It is never run, except for one class against one character, and the work on it is
bounded. Lookaround, back-references and word boundaries give no text.
"""

import re
import string
from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from random import Random

import jsonschema_rs

_LONGEST_PATTERN = 500
_DEEPEST = 10
_TRIES = 48
# For one text, so this bounds its length too.
_MOST_STEPS = 1_000
_ALPHABET = string.ascii_letters + string.digits + string.punctuation + " é世"
_TOKEN = re.compile(
    r"""\[(?:\\.|[^\]\\])*+\]                      # a class
      | \\(?:[pP]\{[\w=]+\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)
      | \((?:\?:|\?P?<\w+>)?                       # the start of a group
      | (?:[*+?]|\{[0-9]{1,9}(?:,[0-9]{0,9})?\})\??  # a quantifier
      | .""",
    re.VERBOSE | re.DOTALL,
)
_COUNTS = re.compile(r"\{(\d+)(,?)(\d*)\}\??")
_SIGNS = {"*": (0, _MOST_STEPS), "+": (1, _MOST_STEPS), "?": (0, 1)}
_ASSERTION = re.compile(r"\\[bBk1-9]")


class _NotSimple(Exception):
    pass


@dataclass(frozen=True)
class _Term:
    choices: "str | list[list[_Term]]"
    """The characters of a class, or the alternatives of a group."""
    least: int
    most: int


@lru_cache(maxsize=512)
def matching(pattern: str, min_length: int, max_length: int) -> tuple[str, ...]:
    """Texts of a length within the bounds, the shortest first. They are the same on every call, and may be none."""
    if len(pattern) > _LONGEST_PATTERN:
        return ()
    try:
        tokens = deque(_TOKEN.findall(pattern))
        whole = _Term(_alternatives(tokens, 0), 1, 1)
    except _NotSimple:
        return ()
    random, spreads = Random(0), (0, 2, 8, min_length + 12)
    texts = (_text(whole, random, spreads[n % len(spreads)]) for n in range(0 if tokens else _TRIES))
    fitting = {text for text in texts if text is not None and min_length <= len(text) <= max_length}
    return tuple(sorted(fitting, key=lambda text: (len(text), text)))


def _alternatives(tokens: deque[str], depth: int) -> list[list[_Term]]:
    """It takes the tokens up to the end of the group."""
    found: list[list[_Term]] = [[]]
    while tokens and tokens[0] != ")":
        if (token := tokens.popleft()) == "|":
            found.append([])
        elif token not in ("^", "$"):
            choices = _group(tokens, depth + 1) if token.startswith("(") else _characters(token)
            counts = _counts(tokens[0]) if tokens else None
            if counts:
                tokens.popleft()
            found[-1].append(_Term(choices, *(counts or (1, 1))))
    return found


def _group(tokens: deque[str], depth: int) -> list[list[_Term]]:
    if depth > _DEEPEST:
        raise _NotSimple
    inside = _alternatives(tokens, depth)
    if not tokens:
        raise _NotSimple
    tokens.popleft()
    return inside


def _counts(token: str) -> tuple[int, int] | None:
    """The bounds of a quantifier."""
    if not (counts := _COUNTS.fullmatch(token)):
        return _SIGNS.get(token[0])
    least, comma, most = counts.groups()
    return int(least), max(int(least), int(most or (_MOST_STEPS if comma else least)))


@lru_cache(maxsize=512)
def _characters(token: str) -> str:
    # A quantifier gets here where it follows nothing, as the one in `(?=` does.
    if _counts(token) or _ASSERTION.fullmatch(token) or token in ("[", "\\"):
        raise _NotSimple
    if len(token) == 1 and token != ".":
        return token
    if len(token) == 2 and token[1] in string.punctuation:
        return token[1]
    escaped = (
        chr(int(code, 16)) for code in re.findall(r"(?<=\\u)[0-9a-fA-F]{4}|(?<=\\x)[0-9a-fA-F]{2}", token)
    )
    candidates = dict.fromkeys((*_ALPHABET, *token, *escaped))
    try:
        # The validator's engine knows the classes of JSON Schema, which are not Python's.
        fits = jsonschema_rs.validator_for({"pattern": f"^{token}$"}).is_valid
        found = "".join(filter(fits, candidates)) or "".join(filter(fits, "\n\t\r"))
    except ValueError:
        raise _NotSimple from None
    if not found:
        raise _NotSimple
    return found


def _text(whole: _Term, random: Random, spread: int) -> str | None:
    """`spread` is the most that a term is repeated beyond its least. None if the steps run out."""
    waiting, written = [(whole, 1)], list[str]()
    for _ in range(_MOST_STEPS):
        if not waiting:
            return "".join(written)
        term, count = waiting.pop()
        if count > 1:
            waiting.append((term, count - 1))
        if isinstance(term.choices, str):
            written.append(random.choice(term.choices))
            continue
        for inner in reversed(random.choice(term.choices)):
            if times := random.randint(inner.least, min(inner.most, inner.least + spread)):
                waiting.append((inner, times))
    return None
