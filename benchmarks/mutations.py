"""Every small mutation of a Python source: a flipped condition, a dropped argument or statement, a changed constant."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Simple = (
    ast.Expr | ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Raise | ast.Break | ast.Continue
)
# Annotations and decorators say nothing at run time that a small change could alter.
_NOT_CODE = {"annotation", "returns", "decorator_list", "type_params", "bases"}
_LOGGING = ("logger.", "warnings.warn(")


@dataclass(frozen=True)
class Mutation:
    file: str
    kind: str
    start: tuple[int, int]
    end: tuple[int, int]
    """Each is a line, and a column in bytes."""
    old: str
    new: str
    lines: range
    """It is reached if one of these is run. Empty outside a function."""
    name: str = ""
    """Outside a function, the name that it is assigned to. It is reached where that is read."""
    only_logs: bool = False

    @property
    def id(self) -> str:
        return f"{self.file}:{self.start[0]}:{self.start[1]} {self.kind}"

    def applied_to(self, source: str) -> str:
        lines = source.encode().splitlines(keepends=True)
        start, end = (sum(map(len, lines[: line - 1])) + column for line, column in (self.start, self.end))
        data = source.encode()
        return (data[:start] + self.new.encode() + data[end:]).decode()


def mutations(file: str, source: str) -> Iterator[Mutation]:
    def visit(
        node: ast.AST, lines: range, name: str, only_logs: bool, in_function: bool
    ) -> Iterator[Mutation]:
        if isinstance(node, ast.stmt):
            if _is_inert(node):
                return
            only_logs = isinstance(node, ast.Expr) and ast.unparse(node).startswith(_LOGGING)
            lines, name = (_own_lines(node), "") if in_function else (range(0), _assigned(node))
            if isinstance(node, _Function):
                # A default counts as reached if the function is.
                lines, name, in_function = range(node.body[0].lineno, (node.end_lineno or 0) + 1), "", True
        for kind, edited, new in _edits(node, in_function) if lines or name else ():
            span = (edited.lineno, edited.col_offset), (edited.end_lineno or 0, edited.end_col_offset or 0)
            yield Mutation(file, kind, *span, ast.unparse(edited), new, lines, name, only_logs)
        for field, value in ast.iter_fields(node):
            # The pieces of an f-string have no positions of their own before Python 3.12.
            if field not in _NOT_CODE and not isinstance(node, ast.JoinedStr):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST):
                        yield from visit(child, lines, name, only_logs, in_function)

    return visit(ast.parse(source), range(0), "", False, False)


def _edits(node: ast.AST, in_function: bool) -> Iterator[tuple[str, ast.expr | ast.stmt, str]]:
    tests = node.ifs if isinstance(node, ast.comprehension) else []
    for test in [node.test] if isinstance(node, ast.If | ast.While | ast.IfExp) else tests:
        yield "condition", test, f"(not ({ast.unparse(test)}))"
    if isinstance(node, _Simple) and in_function:
        yield "statement", node, "pass"
    if isinstance(node, ast.Call):
        for dropped in (keyword for keyword in node.keywords if keyword.arg):
            kept = [keyword for keyword in node.keywords if keyword is not dropped]
            yield f"argument {dropped.arg}", node, ast.unparse(ast.Call(node.func, node.args, kept))
    if isinstance(node, ast.Constant):
        if isinstance(node.value, bool):
            yield "constant", node, repr(not node.value)
        elif isinstance(node.value, int | float):
            yield "constant", node, repr(node.value + 1)
        elif isinstance(node.value, str):
            yield "constant", node, repr(f"x{node.value}")
        elif isinstance(node.value, bytes):
            yield "constant", node, repr(b"x" + node.value)


def _is_inert(node: ast.stmt) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
    is_declaration = isinstance(node, ast.AnnAssign) and node.value is None
    is_overload = isinstance(node, _Function) and "overload" in map(ast.unparse, node.decorator_list)
    return is_docstring or is_for_types or is_declaration or is_overload


def _own_lines(node: ast.stmt) -> range:
    """Those of a statement, less any block in it."""
    body = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", ())]
    return range(node.lineno, max(body[0].lineno, node.lineno + 1) if body else (node.end_lineno or 0) + 1)


def _assigned(node: ast.stmt) -> str:
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    return target.id if isinstance(target, ast.Name) and not target.id.startswith("__") else ""


def reads(source: str) -> Iterator[tuple[str, int]]:
    """Each name or attribute that a function reads, with the line."""
    for function in (node for node in ast.walk(ast.parse(source)) if isinstance(node, _Function)):
        for node in (inner for statement in function.body for inner in ast.walk(statement)):
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                yield node.id if isinstance(node, ast.Name) else node.attr, node.lineno
