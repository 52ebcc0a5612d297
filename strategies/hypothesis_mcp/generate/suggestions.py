"""Choose which of the values that a server suggests may be sent to it: examples, defaults and completions."""

import math
import re
from collections.abc import Iterable
from itertools import islice

from hypothesis_mcp.jsontext import Json, walk

_MOST_VALUES = 16
_MOST_PARTS = 100
_LONGEST_TEXT = 1_000
# What may be an address: the host of a URL, a dotted name, or an IP address.
_HOST = re.compile(
    r"""(?<![\w+/])//(?:[^/?#\s]*@)?(?P<in_url>[^/?#:\s]+)
      | (?<![\w.-])(?P<name>[\w.-]+\.[^\W\d_]{2}[\w-]*)
      | \blocalhost\b | \d\.\d+\.\d+\.\d | ::[0-9a-f] | (?::[0-9a-f]{1,4}){7}""",
    re.VERBOSE | re.IGNORECASE,
)


def usable(values: Iterable[Json]) -> list[Json]:
    """The first few that are small, can be written as JSON, and name no host that could exist."""
    return list(islice(filter(_is_usable, values), _MOST_VALUES))


def may_name_a_host(text: str) -> bool:
    """True unless all that looks like a host ends in `.invalid`. A tool may contact what it is given."""
    hosts = (found["in_url"] or found["name"] or "" for found in _HOST.finditer(text))
    return not all(host.lower().endswith(".invalid") for host in hosts)


def _is_usable(value: Json) -> bool:
    parts = [part for _, part in islice(walk(value), _MOST_PARTS + 1)]
    texts = [
        *(key for one in parts if isinstance(one, dict) for key in one),
        *(one for one in parts if isinstance(one, str)),
    ]
    return (
        len(parts) <= _MOST_PARTS
        and all(math.isfinite(part) for part in parts if isinstance(part, float))
        and all(len(text) <= _LONGEST_TEXT and not may_name_a_host(text) for text in texts)
    )
