"""Guess short texts that a pattern matches. The validator has the last word on each."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache

from mcp_skew.oracle.listings.limits import MAX_WITNESS_BYTES
from mcp_skew.oracle.listings.validation import matches

_TOKEN = re.compile(
    r"(?P<open>\((?:\?(?:[:=!]|<[=!]|<\w+>))?)|(?P<close>\))|(?P<bar>\|)|(?P<anchor>[$^]|\\[bB])"
    r"|(?P<repeat>(?:[*+?]|\{(?P<low>\d{1,5})(?P<more>,(?P<high>\d{0,5}))?\})\??)"
    r"|(?P<atom>\[(?:\\.|[^\]\\])*+\]|\\[pP]\{\w+\}|\\u\w{4}|\\x\w{2}|\\.|.)",
    re.DOTALL,
)
_CHARACTERS = string.ascii_lowercase + "1234567890" + string.ascii_uppercase + "_-. " + string.punctuation
_HOST = re.compile(r"(?://|@)(?![\w.-]{1,99}\.invalid\b)[\w\[]|\w\.(?!invalid\b)[A-Za-z]{2}|\d\.\d+\.\d+\.\d")
_LONGEST_PATTERN = 1_000


def texts_for(pattern: str, length: int) -> Iterator[str]:
    """Texts that aim at a length, the plainest first. None names a host that may exist."""
    if len(pattern) > _LONGEST_PATTERN:
        return
    for spare in dict.fromkeys((max(0, length - len(_text(pattern, 0, 0))), 0, 1)):
        for choice in (0, -1, 1):
            text = _text(pattern, choice, spare)
            padded = (text.ljust(length, "a"), text.rjust(length, "a"), text, text + "example.invalid")
            yield from (one for one in dict.fromkeys(padded) if not _HOST.search(one))


def name_for(pattern: str) -> str:
    return next((text for text in texts_for(pattern, 1) if matches(pattern, text)), "a")


@lru_cache(maxsize=1024)
def _characters(atom: str) -> str:
    """The plain characters that a class, an escape or a literal matches."""
    return "".join(one for one in dict.fromkeys(_CHARACTERS) if matches(f"^{atom}$", one))


def _text(pattern: str, choice: int, spare: int) -> str:
    """Take the alternative and character numbered `choice`, and spend `spare` characters on repeats."""
    # For each open group: how it opened, and its alternatives so far, each as a list of pieces.
    groups: list[tuple[str, list[list[str]]]] = [("(", [[]])]
    for token in _TOKEN.finditer(pattern):
        pieces = groups[-1][1][-1]
        if token["open"]:
            groups.append((token[0], [[]]))
        elif token["close"] and len(groups) > 1:
            opening, alternatives = groups.pop()
            groups[-1][1][-1].append("" if opening[-1] in "=!" else _chosen(alternatives, choice))
        elif token["bar"]:
            groups[-1][1].append([])
        elif token["repeat"] and pieces and pieces[-1]:
            low, high = _counts(token)
            count = min(high, low + spare // len(pieces[-1]), MAX_WITNESS_BYTES // len(pieces[-1]))
            spare -= max(0, count - low) * len(pieces[-1])
            pieces[-1] *= count
        elif token["atom"]:
            fitting = _characters(token[0])
            pieces.append(fitting[choice % len(fitting)] if fitting else token[0][-1])
    return _chosen(groups[0][1], choice)


def _chosen(alternatives: list[list[str]], choice: int) -> str:
    return "".join(alternatives[choice % len(alternatives)])[:MAX_WITNESS_BYTES]


def _counts(repeat: re.Match[str]) -> tuple[int, int]:
    if repeat["low"] is None:
        return int(repeat[0][0] == "+"), 1 if repeat[0][0] == "?" else MAX_WITNESS_BYTES
    return int(repeat["low"]), int(repeat["high"] or MAX_WITNESS_BYTES) if repeat["more"] else int(
        repeat["low"]
    )
