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
_ASKERS = "TOOLS"
_SERVE = {
    "stdio": "server.run()",
    "http": "import sys, uvicorn\n"
    'uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")',
}


def minimal_server(case: Case) -> str:
    said = b" ".join(step.data for step in case.sends).decode(errors="replace")
    askers = [node.name for node in ast.walk(_parsed("asking")) if isinstance(node, _Function)]
    asked = {name for name in askers if f'"{name}"' in said or "tools/list" in said}
    whole = _OnlyAskers(set(askers) - asked).visit(ast.Module(copy.deepcopy(_merged()), [])).body
    needed = {"server"}

    def keep(node: ast.stmt) -> bool:
        if isinstance(node, _Function) and node.decorator_list:
            return _is_used(node, said)
        if isinstance(node, ast.For):  # Registers the tools that ask the client.
            return bool(asked)
        if isinstance(node, ast.Expr) and ast.unparse(node).startswith(f"{_ASKERS}."):
            return not asked.isdisjoint(_free_names(node))
        if isinstance(node, ast.Expr):  # Registers completion.
            asks = re.search(r'"(completion/complete|initialize|server/discover)"', said)
            return bool(asks) and ast.unparse(node).startswith("server.")
        return not needed.isdisjoint(_defined(node))

    while True:
        tree = ast.Module(_pruned(whole, keep, needed), [])
        if (used := _free_names(tree)) <= needed:
            return _text([*tree.body, *ast.parse(_SERVE[case.transport]).body])
        needed |= used


class _OnlyAskers(ast.NodeTransformer):
    """Takes the tools that a case does not use out of the list of those that ask the client."""

    def __init__(self, unused: set[str]) -> None:
        self._unused = unused

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        if ast.unparse(node.target) != _ASKERS or not isinstance(node.value, ast.List):
            return node
        node.value.elts = [one for one in node.value.elts if ast.unparse(one) not in self._unused]
        return _unannotated(node)


def _free_names(node: ast.AST) -> set[str]:
    """The names that a piece of code takes from its module."""
    if isinstance(node, ast.Name):
        return {node.id}
    names = {name for child in ast.iter_child_nodes(node) for name in _free_names(child)}
    if isinstance(node, _Function):
        return names.difference(*map(_defined, node.body), (one.arg for one in node.args.args))
    return names


def _text(body: list[ast.stmt]) -> str:
    """Imports come first, with one line for all the plain ones and one for each other module."""
    modules: set[str] = set()
    members: dict[str | None, set[str]] = {}
    rest = []
    for node in body:
        if isinstance(node, ast.Import):
            modules.update(map(ast.unparse, node.names))
        elif isinstance(node, ast.ImportFrom):
            members.setdefault(node.module, set()).update(map(ast.unparse, node.names))
        else:
            rest.append(ast.unparse(node))
    imports = [f"from {module} import {', '.join(sorted(names))}" for module, names in members.items()]
    return "\n".join([f"import {', '.join(sorted(modules))}", *imports, *rest]) + "\n"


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
        if isinstance(node, ast.If) and ast.unparse(node.test) == "not TYPE_CHECKING":
            kept += _pruned(node.body, keep, needed)
        elif isinstance(node, ast.If):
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
    tree = ast.parse(path.read_text(encoding="utf-8"))
    return _without_documentation(tree) if module == _MODULES["sdk"] else tree


def _without_documentation(tree: ast.Module) -> ast.Module:
    """Only for helpers: an SDK puts a handler's docstring and annotations on the wire."""
    for node in ast.walk(tree):
        if isinstance(node, _Function):
            node.returns = None
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
            node.body = [_unannotated(one) for one in node.body]
        elif isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _unannotated(node: ast.stmt) -> ast.stmt:
    if isinstance(node, ast.AnnAssign) and node.value:
        return ast.copy_location(ast.Assign([node.target], node.value), node)
    return node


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
