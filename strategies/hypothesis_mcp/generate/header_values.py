"""Values at the edges of what each HTTP header holds, right and wrong. None has CR or LF, or names a real host."""

from collections.abc import Iterator
from typing import Final

from hypothesis_mcp.case.headers import JSON, LAST_EVENT, SESSION, SSE, VERSION, is_wrapped, wrapped
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25

Header = tuple[str, str | None]

NEVER_ISSUED: Final = "0123456789abcdef0123456789abcdef"
ORIGINS: Final = ("http://elsewhere.invalid", "https://localhost.invalid:8443", "http://127.0.0.1.invalid")
RAW: Final = ("", " ", "\x00", "a\x7f", "\xe9", "\xff\xfe", "a\tb", '"', ",", ";", "a" * 20_000)
"""For every header."""

_ACCEPT = (
    *(None, JSON, SSE, "*/*", "application/*, text/*", "*", "text/html", f"{JSON}-seq, {SSE}s"),
    *(f"{JSON}, {SSE}".upper(), f",{JSON},,{SSE},", f"{JSON} {SSE}", f'"{JSON}", "{SSE}"'),
    # Weights: lawful, zero, and out of range.
    *(f"{SSE};q=0.5,{JSON}", f"{JSON};q=0, {SSE}", f"{JSON}, {SSE};q=0.000", "*/*;q=0"),
    *(f"{JSON};q=, {SSE};q=a", f"{JSON};q=2, {SSE};q=-1", f"{JSON};q=NaN, {SSE};q=1e999"),
    # A parameter may hold what looks like another item.
    *(f"{JSON};charset=utf-8, {SSE};a=b", f'text/html;a="b, {JSON}, {SSE}"'),
)
_CONTENT_TYPE = (
    *(None, "text/plain", JSON.upper(), f"{JSON}-seq", "application/a+json", f'"{JSON}"', "*/*"),
    *(f"{JSON}; charset={name}" for name in ("utf-8", "utf-16", "iso-8859-1", "absent", "", '"utf-8')),
    *(f"{JSON};", f'{JSON};a="b;c,\\"d"', f"{JSON}, text/plain", f"text/plain; a={JSON}"),
)
_ORIGIN = (
    *(*ORIGINS, "null", "http://[.invalid", "HTTP://ELSEWHERE.INVALID/", "elsewhere.invalid"),
    *("http://localhost:80@elsewhere.invalid", "http://elsewhere.invalid:99999", " ".join(ORIGINS[:2])),
)
_VERSION = (
    *(None, "1999-01-01", "9999-12-31", "latest", V2025_03_26, V2025_11_25),
    *(f'"{V2025_11_25}"', wrapped(V2025_11_25), f"{V2025_11_25}, {V2025_03_26}", V2025_11_25[:7], "0"),
)
VALUES: Final[dict[str, tuple[str | None, ...]]] = {
    "Accept": _ACCEPT,
    "Content-Type": _CONTENT_TYPE,
    "Origin": _ORIGIN,
    VERSION: _VERSION,
    SESSION: (None, NEVER_ISSUED, "a b", "0", '"$SESSION"', "$SESSION, $SESSION", "__proto__"),
    LAST_EVENT: ("absent", "-1", "0", "9" * 30),
}
ARGUMENTS: Final[dict[str, tuple[Json, ...]]] = {
    "string": ("a", "é 世界", " a ", "a\nb", "", '"a"', "a, b", "%61", wrapped("a"), "=?base64?"),
    "integer": (42, -7, 0, 2**53 - 1),
    "boolean": (True, False),
}
"""By type, for an argument that a header mirrors."""


def mirror_spellings(name: str, value: str) -> Iterator[tuple[Header, ...]]:
    """Ways to send a header that mirrors the body, right and wrong."""
    well = value if is_wrapped(value) else wrapped(value)
    unclosed = well.removesuffix("?=")
    percent = "".join(f"%{byte:02X}" for byte in value.encode())
    as_text = (
        None,
        "other",
        value.swapcase(),
        f"{value}\xe9",
        f" {value}\t",
        f'"{value}"',
        percent,
        f"0{value}",
    )
    in_base64 = (well, wrapped("other"), wrapped(well), well.replace("base64", "BASE64"))
    broken = (unclosed, well[1:], unclosed.rstrip("=") + "?=", unclosed + "==?=", unclosed + " ?=")
    no_text = ("=?base64?!?=", "=?base64?/w==?=", "=?base64??=", "=?base64?=")
    for other in (*as_text, *in_base64, *broken, *no_text):
        yield ((name, other),)
    yield ((name.lower(), value),)
    yield ((name.upper(), value),)
    for first, second in ((value, value), (value, "other"), ("other", value)):
        yield (name, first), (name, second)
