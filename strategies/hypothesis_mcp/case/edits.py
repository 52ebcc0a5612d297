"""Ways to alter a value that a server issued, such as a cursor, before it is sent back.

A case cannot know the text, so a position is a fraction of its length. Each function uses only the
standard library and no other name of this module, because a stand-alone script includes its source.
"""

import base64
import contextlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from hypothesis_mcp.jsontext import ABSENT, Json, encode, json_type, parse


def truncate(text: str, kept: float) -> str:
    """Keep this fraction of the text, and lose at least one character."""
    return text[: min(int(len(text) * kept), len(text) - 1)]


def extend(text: str, suffix: str) -> str:
    return text + suffix


def change(text: str, where: float) -> str:
    """Change the letter or digit this far along. A digit stays a digit, and hexadecimal stays so."""
    places = [found.start() for found in re.finditer("[0-9A-Za-z]", text)]
    if not places:
        return text
    at = places[min(int(len(places) * where), len(places) - 1)]
    kind = next(one for one in ("0123456789", "abcdef", "ABCDEF", "gw" + text[at]) if text[at] in one)
    return text[:at] + kind[kind[0] == text[at]] + text[at + 1 :]


def set_member(text: str, index: int, value: object) -> str:
    """Replace a scalar, counted from 0, in the JSON that the text or a dotted part of it is or holds in Base64."""

    def replaced(source: str) -> str:
        json.loads(source)
        tokens = re.finditer(r'("(?:[^"\\]|\\.)*"|[-+.\w]+)(\s*:)?', source)
        scalar = [token for token in tokens if not token[2]][index]
        return source[: scalar.start()] + json.dumps(value) + source[scalar.end() :]

    with contextlib.suppress(ValueError, IndexError, RecursionError):
        return replaced(text)
    for part in text.split("."):
        with contextlib.suppress(ValueError, IndexError, RecursionError):
            alphabet = b"+/" if re.search("[+/]", part) else b"-_"
            source = base64.b64decode(part + "=" * (-len(part) % 4), alphabet, validate=True).decode()
            again = base64.b64encode(replaced(source).encode(), alphabet).decode()
            return text.replace(part, again.rstrip("=") if len(part) % 4 else again, 1)
    return text


def respond(requests: dict[str, dict[str, str]], results: dict[str, object], most: int) -> dict[str, object]:
    """Turn a task's requests for input into answers to the first so many, each the result given for its method."""
    known = [
        key for key, one in requests.items() if isinstance(one, dict) and str(one.get("method")) in results
    ]
    return {key: results[requests[key]["method"]] for key in sorted(known)[:most]}


FUNCTIONS: Final[dict[str, Callable[..., Json]]] = {
    function.__name__: function for function in (truncate, extend, change, set_member, respond)
}


@dataclass(frozen=True)
class Edit:
    """A call of one of the functions above."""

    name: str
    encoded_arguments: bytes

    @classmethod
    def of(cls, *stored: Json) -> "Edit":
        """From a name and its arguments, such as `Edit.of("truncate", 0.5)`. Raises ValueError for any other."""
        match stored:
            case ("truncate" | "change", at) if json_type(at) in ("integer", "number") and 0 <= at <= 1:
                pass
            case ("extend", str()):
                pass
            case ("set_member", index, _) if json_type(index) == "integer" and index >= 0:
                stored = (stored[0], int(index), stored[2])
            case ("respond", dict(), most) if json_type(most) == "integer" and most >= 1:
                stored = (stored[0], stored[1], int(most))
            case _:
                raise ValueError(
                    'an edit is ["truncate", 0 to 1], ["extend", text], ["change", 0 to 1], '
                    '["set_member", index, value] or ["respond", results by method, how many]'
                )
        return cls(stored[0], encode(stored[1:]))

    @property
    def arguments(self) -> list[Json]:
        return list(parse(self.encoded_arguments))

    def to_json(self) -> list[Json]:
        return [self.name, *self.arguments]

    def apply(self, value: Json) -> Json:
        """The altered value, or ABSENT if the edit is not for such a value, or would leave it the same or no answer."""
        fits = isinstance(value, dict if self.name == respond.__name__ else str)
        altered = FUNCTIONS[self.name](value, *self.arguments) if fits else value
        return ABSENT if altered is value or altered in (value, {}) else altered
