"""The HTTP headers that a correct client sends with a body, and how their values are encoded."""

import base64
import re
from collections.abc import Iterator
from typing import Final

from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import Json, get, json_type
from hypothesis_mcp.spec.methods import SUBJECTS
from hypothesis_mcp.spec.revisions import V2025_06_18, VERSION_KEY, is_modern
from hypothesis_mcp.spec.tasks_extension import TASK_METHODS

JSON: Final = "application/json"
SSE: Final = "text/event-stream"

SESSION: Final = "Mcp-Session-Id"
VERSION: Final = "MCP-Protocol-Version"
METHOD: Final = "Mcp-Method"
NAME: Final = "Mcp-Name"
PARAM: Final = "Mcp-Param-"
LAST_EVENT: Final = "Last-Event-ID"
CHUNKED: Final = ("Transfer-Encoding", "chunked")
"""A step with this header has its body sent in chunks, and no Content-Length."""

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_PLAIN = re.compile(r"([!-~]([ -~]*[!-~])?)?")
_PREFIX, _SUFFIX = "=?base64?", "?="


def media_type_of(content_type: str | None) -> str:
    """A Content-Type in lower case and without its parameters. Empty if there is none."""
    return (content_type or "").partition(";")[0].strip().lower()


def standard_headers(revision: str, message: Json, catalog: Catalog) -> list[tuple[str, str]]:
    """For a POST of any body, or of ABSENT for one that is not JSON. The session id is not among them."""
    headers = [("Content-Type", JSON), ("Accept", f"{JSON}, {SSE}")]
    method, version = get(message, "method"), get(message, "params", "_meta", VERSION_KEY)
    if not is_modern(revision) and not isinstance(version, str):
        unversioned = revision < V2025_06_18 or method == "initialize"
        return headers if unversioned else [*headers, (VERSION, revision)]
    if method == "initialize" and not isinstance(version, str):
        return headers
    # Neither of these two has a Base64 form in the specification, but nothing else could carry such text.
    headers.append((VERSION, encoded(version) if isinstance(version, str) else revision))
    if isinstance(method, str):
        headers.append((METHOD, encoded(method)))
        member = "taskId" if method in TASK_METHODS else SUBJECTS.get(method, 0)
        if isinstance(name := get(message, "params", member), str):
            headers.append((NAME, encoded(name)))
            if method == "tools/call":
                headers += _params(catalog.tool_named.get(name), get(message, "params", "arguments"))
    return headers


def mirrored(schema: Json, path: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each header that an input schema asks for, with the path to its argument."""
    members = get(schema, "properties")
    for key, member in members.items() if isinstance(members, dict) else ():
        if isinstance(name := get(member, "x-mcp-header"), str) and _TOKEN.fullmatch(name):
            yield PARAM + name, (*path, key)
        yield from mirrored(member, (*path, key))


def _params(tool: Json, arguments: Json) -> Iterator[tuple[str, str]]:
    for header, path in mirrored(get(tool, "inputSchema")):
        match json_type(value := get(arguments, *path)):
            case "string":
                yield header, encoded(value)
            case "integer":
                yield header, str(int(value))
            case "boolean" | "number":
                yield header, str(value).lower()


def in_chunks(body: bytes) -> bytes:
    """A body in the chunked coding of RFC 9112, cut in two."""
    middle = len(body) // 2
    pieces = (*filter(None, (body[:middle], body[middle:])), b"")
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)


def is_plain(text: str) -> bool:
    """Whether text can be a header's value as it stands."""
    return bool(_PLAIN.fullmatch(text)) and not is_wrapped(text)


def is_wrapped(value: str) -> bool:
    return value.startswith(_PREFIX) and value.endswith(_SUFFIX)


def wrapped(text: str) -> str:
    return _PREFIX + base64.b64encode(text.encode(errors="surrogatepass")).decode() + _SUFFIX


def encoded(text: str) -> str:
    return text if is_plain(text) else wrapped(text)


def decoded(value: str) -> str | None:
    """The text that a header's value stands for, or None if it is malformed."""
    if not is_wrapped(value):
        return value if re.fullmatch(r"[\t -~]*", value) else None
    payload = value[len(_PREFIX) : -len(_SUFFIX)]
    try:
        data = base64.b64decode(payload, validate=True)
        # Some versions of Python let surplus padding through.
        return data.decode() if len(base64.b64encode(data)) == len(payload) else None
    except ValueError:
        return None
