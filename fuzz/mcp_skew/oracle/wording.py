"""Tell text that a model is no longer given from text that is only put in other words."""

import re

_WORD = re.compile(r"\w+")
_SAYS_NOTHING = """a again an error exception execution failed failure has internal later occurred please request
server something sorry the tool try unexpected unknown went wrong"""
_GENERIC = frozenset(_SAYS_NOTHING.split())


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def loses_description(old: str, new: str) -> bool:
    """True if less than half of it is left, or less than a quarter as much in other words."""
    before, after = words(old), words(new)
    return len(after) * (2 if before[: len(after)] == after else 4) < len(before)


def loses_cause(old: str, new: str) -> bool:
    """True if a tool's error is cut off, or no longer says what went wrong."""
    before, after = words(old), words(new)
    # An error often gives its cause last, after a colon.
    _, colon, cause = old.partition(": ")
    lacks_cause = bool(colon) and ": " not in new and {*words(cause)}.isdisjoint(after)
    is_cut = len(after) < len(before) and (before[: len(after)] == after or lacks_cause)
    return is_cut or (_GENERIC.issuperset(words(new.lower())) and not _GENERIC.issuperset(words(old.lower())))
