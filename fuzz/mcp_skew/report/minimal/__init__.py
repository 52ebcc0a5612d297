"""The Python reference server as one file, cut down to what a case uses.

The file needs only `mcp`, of any release. Handlers that the adapter has written out are taken from its source,
and the others are written from the reference's data. Whatever is not known here raises CannotWrite, since a wrong
server is worse than none. tests/harness/test_minimal_server.py compares the result with the adapter.
"""

import ast
import re
import sys
from collections.abc import Iterator

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.model.finding import Failure
from mcp_skew.model.variant import DEFAULT_MODE
from mcp_skew.reference.declaration import declaration
from mcp_skew.report.minimal import prompts, resources, tools
from mcp_skew.report.minimal.code import CannotWrite, Code, accepted, block, call, parameters
from mcp_skew.report.minimal.definitions import Piece, with_definitions
from mcp_skew.report.minimal.usage import Usage

_WRITERS = {
    "tools/list": tools.piece,
    "resources/list": resources.resource,
    "resources/templates/list": resources.template,
    "prompts/list": prompts.piece,
}
_CACHEABLE = (*LISTS, "server/discover", "resources/read")
_HTTP_APPS = {
    DEFAULT_MODE: "server.streamable_http_app()",
    "stateless": "http_app(stateless_http=True)",
    "json": "http_app(json_response=True, json_cancel_on_disconnect=True)",
    "resumable": "http_app(event_store=event_store(), retry_interval=RETRY_MS)",
}


def minimal_server(case: Case, failure: Failure | None = None) -> str | None:
    """None if the case cannot be cut down faithfully. The failure says which items of a list matter."""
    try:
        usage = Usage.of(case, failure)
        pieces = [Piece(_constructor(usage)), *_items(usage), Piece(_serving(case))]
        return _text(with_definitions([one for one in pieces if one.code]))
    except CannotWrite:
        return None


def _constructor(usage: Usage) -> str:
    if usage.failure and "/capabilities/extensions" in usage.failure.cause.key + usage.failure.at:
        raise CannotWrite("the finding is about the reference's extensions")
    own = declaration().server
    options: dict[str, Json] = {}
    # From 2026-07-28 every result says who the server is.
    if usage.opens or usage.modern:
        options = parameters(own["serverInfo"], (name for name in own["serverInfo"] if name != "name"))
    if usage.opens:
        options["instructions"] = own["instructions"]
    if usage.modern and not usage.words.isdisjoint(_CACHEABLE):
        options["cache_hints"] = call("cache_hints", own["caching"]["ttlMs"], own["caching"]["cacheScope"])
    name, later = own["serverInfo"]["name"], accepted("MCPServer", options)
    return f"server = {call('MCPServer', name, *later, log_level=own['logLevel'])}"


def _items(usage: Usage) -> Iterator[Piece]:
    used = {method: usage.items(declaration(), method) for method in _WRITERS}
    for method, write in _WRITERS.items():
        yield from (
            write(name, item, usage) for name, item in used[method].items() if "transient" not in item
        )
    # An opening shows whether there is such a handler.
    if usage.opens or "completion/complete" in usage.words:
        yield prompts.completion(used["prompts/list"] | used["resources/templates/list"], usage)


def _serving(case: Case) -> str:
    if case.transport == "stdio" and case.mode == DEFAULT_MODE:
        return "server.run()"
    if case.transport != "http" or case.mode not in _HTTP_APPS:
        raise CannotWrite(f"the mode {case.mode} is a server of its own")
    return f"app = {_HTTP_APPS[case.mode]}\n" + call(
        "uvicorn.run", Code("app"), host="127.0.0.1", port=Code("int(sys.argv[1])"), log_level="error"
    )


def _text(statements: list[str]) -> str:
    """Imports come first: the standard library's, then other packages', then those that moved in 2.0."""
    plain: list[str] = []
    members: dict[str, list[str]] = {}
    tried, rest = [], []
    for code in statements:
        match ast.parse(code).body:
            case [ast.Import()]:
                plain.append(code)
            case [ast.ImportFrom(module=str(module), names=[alias])]:
                members.setdefault(module, []).append(ast.unparse(alias))
            case [ast.Try()]:
                tried.append(code)
            case _:
                rest.append(code)
    lines = [
        *sorted(plain),
        *(f"from {key} import {', '.join(sorted(members[key]))}" for key in sorted(members)),
    ]
    standard = [line for line in lines if line.split()[1].partition(".")[0] in sys.stdlib_module_names]
    moved = [line for line in lines if "mcpserver" in line]
    others = [line for line in lines if line not in standard + moved]
    earlier = (
        re.sub(r"\bMCPServer\b", "FastMCP as MCPServer", line).replace("mcpserver", "fastmcp")
        for line in moved
    )
    either = (
        block("try", *moved)
        + "\n"
        + block("except ImportError", *earlier).replace(":", ":  # Before 2.0.", 1)
    )
    imports = "\n\n".join(filter(None, ("\n".join(standard), "\n".join(others), either, *tried)))
    return "\n\n".join([imports, *rest]) + "\n"
