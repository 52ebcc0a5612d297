"""Mark a name, cursor or id as one that no server ever gave out.

A server may have tools that it does not list, and may take any short text for a cursor. So the rules
fault it for accepting only text that carries the mark, whoever generated the case.
"""

from typing import Final

_PREFIX: Final = "absent"


def never_issued(suffix: str = "") -> str:
    return _PREFIX + suffix


def is_never_issued(text: object) -> bool:
    """True for text that begins with `absent`, or is a phrase of three words or more."""
    return isinstance(text, str) and (text.startswith(_PREFIX) or len(text.split()) > 2)
