"""The grammars of texts that the protocol's schemas only call strings."""

import re
from functools import cache, lru_cache
from typing import Final

import jsonschema_rs

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]++"
_LABEL = r"[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?"

META_KEY: Final = re.compile(rf"({_LABEL}(\.{_LABEL})*/)?([A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)?")
# RFC 9110, section 8.3.1. Parameters are not looked into, as senders quote them in many ways.
MIME_TYPE: Final = re.compile(rf"{_TOKEN}/{_TOKEN}[ \t]*+(;[^\r\n]*+)?")
# ISO 8601 in its basic or extended form, with or without an offset, and what RFC 3339 adds to it.
TIMESTAMP: Final = re.compile(
    r"\d{4}-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])[T ]([01]\d|2[0-4])(:?[0-5]\d(:?([0-5]\d|60))?)?([.,]\d++)?"
    r"(Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)?",
    re.ASCII | re.IGNORECASE,
)


def _list_of(member: str) -> re.Pattern[str]:
    return re.compile(rf"[ \t]*+({member})?(,[ \t]*+({member})?)*+")


TRACE_CONTEXT: Final = {
    # Only a version after 00 may have more fields, and no id is all zeros.
    "traceparent": re.compile(
        r"(?!ff|00.{54})[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-.*)?"
    ),
    "tracestate": _list_of(r"[a-z0-9][a-z0-9_*/@-]*+=[ -+\--<>-~]++[ \t]*+"),
    "baggage": _list_of(rf"{_TOKEN}[ \t]*+=[ \t]*+[!#-+\--:<-\[\]-~]*+[ \t]*+(;[\t -+\--~]*+)?"),
}
"""The W3C formats, by the `_meta` key that holds each."""


@lru_cache(maxsize=4096)
def has_format(text: str, name: str) -> bool:
    """Whether a text has a format of JSON Schema, such as `uri`, `iri` or `uri-template`."""
    try:
        return _validator(name).is_valid(text)
    except UnicodeEncodeError:
        return False


@cache
def _validator(name: str) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True)


def is_url(text: str) -> bool:
    """True for an absolute URL. After the host it may have brackets and the like, which browsers accept."""
    start = re.match(r"[^:/?#]*+:(?://([^/?#]*+))?", text)
    if start is None or (text.lower().startswith(("http:", "https:")) and not start[1]):
        return False
    return has_format(start[0] + re.sub(r"[\[\]{}|^]", "-", text[start.end() :]), "iri")
