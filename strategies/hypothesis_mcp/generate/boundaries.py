"""Values at the edges of what JSON, URIs and common runtimes hold. All are harmless as data."""

from hypothesis_mcp.jsontext import Json

STRINGS: tuple[str, ...] = (
    "",
    " ",
    " a ",
    "A",
    # Text that a lenient parser may take for another type.
    *("0", "42", "-1", "007", "1.5", "1e3", "true", "null", "[]", '{"a":1}', '"a"'),
    # Line breaks, by JSON's account and by Unicode's.
    *("a\nb", "a\r\nb", "a\u2028b", "a\x85b"),
    *("\x00", "\x1b[0m", "\x7f", "\ufeff", "\uffff", "\\"),
    # Two, three and four bytes in UTF-8; decomposed; digits outside ASCII.
    *("é", "世界", "\U0001f600", "e\u0301", "\u0664\u0662", "²"),
    # Special to templates, paths and the object models of common runtimes.
    *("%", "%s", "%2F", "{a}", "{", "a/b", "..", "*", "constructor", "__proto__", "__class__"),
    "a" * 129,
    "a" * 5000,
)

# Each is the first integer past some machine type, or the last within it.
INTEGERS = (0, -1, 2**31, -(2**31) - 1, 2**53 - 1, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64)
FRACTIONS: tuple[float, ...] = (-0.0, 1.0, 0.1, -1.5, 1e-320, 1e308, -1e308)
# Numbers as no encoder writes them: a whole one with a fraction or an exponent, and one beyond every double.
NUMBER_LITERALS = (b"1.0", b"1e999", b"2E1")
BY_SCHEMA_TYPE: dict[str, tuple[Json, ...]] = {"string": STRINGS, "integer": INTEGERS, "number": FRACTIONS}
BY_CLASS: dict[type, tuple[Json, ...]] = {str: STRINGS, int: INTEGERS, float: FRACTIONS, bool: (False, True)}

URIS: tuple[str, ...] = (
    "memo://absent",
    "file:///absent/file.txt",
    "https://example.invalid",
    "HTTPS://EXAMPLE.invalid:443/a/../b",
    "https://user@example.invalid/a%20b?c=d#e",
    "urn:example:absent",
    "data:text/plain,a",
    "memo:",
)

VERSIONS: tuple[str, ...] = ("1999-01-01", "2099-12-31", "2025-01-01", "", "latest")

LEGAL_IDS: tuple[Json, ...] = (*INTEGERS, "a", *STRINGS)
ILLEGAL_IDS: tuple[Json, ...] = (None, True, False, 1.5, [], [1], {}, {"a": 1})

UNKNOWN_METHODS = ("no/such", "", "tools", "tools/", "Tools/List", "tools/list ", "rpc.absent")

# Around a pipe's buffer, and the line limit of common stream readers.
SIZES: tuple[int, ...] = (66_000, 1_100_000)
# Around the recursion limits of common parsers and serialisers.
DEPTHS: tuple[int, ...] = (30, 150, 300, 1_100, 20_000)

# JSON by the grammar, yet RFC 8259 lets a parser refuse them or leaves their meaning open.
DOUBTFUL_LITERALS = (b'"\\ud800"', b'"\\udc00a"', b"1e999", b"9" * 400, b"9" * 5000, b'{"a":1,"a":2}')
# Accepted by one lenient parser or another, but not JSON.
MALFORMED_LITERALS: tuple[bytes, ...] = (
    *(b"NaN", b"Infinity", b"01", b"+1", b"0x1", b"'a'", b"[1,]", b"/**/1", b'"\\x"', b'"\t"', b'"\x00"'),
    *(b'"\xff"', b'"\xc3"', b'"\xc0\xaf"', b'"\xed\xa0\x80"'),
)
