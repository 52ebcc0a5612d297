"""The Python reference server as one file, cut down to what a case uses.

It is derived from the adapter's source, so that it cannot drift from what was tested.
"""

import ast
import copy
import functools
import re
from collections.abc import Callable

from hypothesis_mcp.case import Case
from mcp_skew.targets.families import package_named

# By the name that they are imported under, and in the order that they must run in.
_MODULES = {"sdk": "sdk_compat", "asking": "asking"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_LISTS = {"tool": "tools/list", "resource": "resources/", "prompt": "prompts/list"}
_SERVE = {
    "stdio": "server.run()",
    "http": "import sys, uvicorn\n"
    'uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")',
}


def minimal_server(case: Case) -> str:
    said = b" ".join(step.data for step in case.sends).decode(errors="replace")
    askers = [node.name for node in ast.walk(_parsed("asking")) if isinstance(node, _Function)]
    needed = {"server"}

    def keep(node: ast.stmt) -> bool:
        if isinstance(node, _Function) and node.decorator_list:
            return _is_used(node, said)
        if isinstance(node, ast.For):  # Registers the tools that ask the client.
            return any(f'"{name}"' in said for name in (*askers, "tools/list"))
        if isinstance(node, ast.Expr):  # Registers completion.
            asks = re.search(r'"(completion/complete|initialize|server/discover)"', said)
            return bool(asks) and ast.unparse(node).startswith("server.")
        return not needed.isdisjoint(_defined(node))

    while True:
        tree = ast.Module(_pruned(_merged(), keep, needed), [])
        if (used := {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}) <= needed:
            statements = dict.fromkeys(map(ast.unparse, tree.body))
            return "\n".join([*statements, _SERVE[case.transport]]) + "\n"
        needed |= used


def _is_used(handler: _Function, said: str) -> bool:
    decorator = ast.unparse(handler.decorator_list[0])
    uris = re.findall(r"\('([^'{]+)", decorator)
    listed = any(kind in decorator and method in said for kind, method in _LISTS.items())
    return listed or f'"{handler.name}"' in said or any(uri in said for uri in uris)


def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, _Function | ast.ClassDef):
        return {node.name}
    names = (one for one in ast.walk(node) if isinstance(one, ast.Name))
    return {one.id for one in names if isinstance(one.ctx, ast.Store)}


def _pruned(body: list[ast.stmt], keep: Callable[[ast.stmt], bool], needed: set[str]) -> list[ast.stmt]:
    kept: list[ast.stmt] = []
    for node in map(copy.copy, body):
        if isinstance(node, ast.If):
            node.body, node.orelse = _pruned(node.body, keep, needed), _pruned(node.orelse, keep, needed)
            if node.body or node.orelse:
                node.body = node.body or [ast.Pass()]
                kept.append(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [one for one in node.names if (one.asname or one.name.partition(".")[0]) in needed]
            kept += [node] if node.names else []
        elif keep(node):
            kept.append(node)
    return kept


@functools.cache
def _parsed(module: str) -> ast.Module:
    path = package_named("mcp").adapters[0].script.with_name(f"{module}.py")
    return ast.parse(path.read_text(encoding="utf-8"))


@functools.cache
def _merged() -> list[ast.stmt]:
    """The modules in one namespace. A helper that shares a handler's name gets an underscore."""
    handlers = {node.name for node in ast.walk(_parsed("server")) if isinstance(node, _Function)}
    helpers = "\n".join(ast.unparse(_parsed(module)) for module in _MODULES.values())
    helpers = re.sub(rf"\bdef (?=({'|'.join(handlers)})\()", "def _", helpers)
    text = f"{helpers}\n{ast.unparse(_parsed('server'))}"
    qualified = rf"\b(?:{'|'.join(_MODULES)})\.(\w+)"
    text = re.sub(qualified, lambda one: "_" * (one[1] in handlers) + one[1], text)
    own = "|".join(_MODULES.values())
    return ast.parse(re.sub(rf"(?m)^(?:from|import) (?:{own})\b.*", "", text)).body
