"""Take definitions by name from the source of the Python adapter, so that they cannot drift from what was tested.

What the adapter keeps in layers of its own for many releases is restated plainly in templates/server_helpers.txt,
which is looked in first.
"""

import ast
import builtins
import copy
import re
import symtable
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from mcp_skew.reference.declaration import declaration
from mcp_skew.report.minimal.code import CannotWrite, literal
from mcp_skew.targets.families import package_named

HELPERS = "server_helpers"
_Function = ast.FunctionDef | ast.AsyncFunctionDef
# How the adapter reads the data, as in `PROMPTS.value["review"]["arguments"]`.
_DATA = re.compile(r'\b(SERVER|TOOLS|RESOURCES|TEMPLATES|PROMPTS)\.value((?:\["\w+"\])+)')


@dataclass(frozen=True)
class Piece:
    """Top-level statements, and the module in which the names that they use are looked up."""

    code: str
    module: str = HELPERS


def adapter_folder() -> Path:
    return package_named("mcp").adapters[0].script.parent


def function(module: str, name: str) -> str | None:
    """The source of a top-level function, if the module has one of this name."""
    found = _definitions(module).get(name)
    return found.code if found and found.code.startswith(("def ", "async def ")) else None


def singles_out(module: str, name: str) -> bool:
    """True if a module has a function of this name, or a `case` for it."""
    return name in _singled_out(module)


def quotes(module: str, definition: str, text: str) -> bool:
    """True if a top-level definition has this string in it."""
    if definition not in _definitions(module):
        raise CannotWrite(f"{module} no longer has {definition}")
    return literal(text) in _definitions(module)[definition].code


def with_definitions(pieces: list[Piece]) -> list[str]:
    """The pieces in order, each after the imports and definitions that it is the first to need."""
    written: list[str] = []
    meanings: dict[str, str] = {}

    def write(piece: Piece) -> None:
        for name in _free_names(piece.code):
            needed = _look_up(piece.module, name)
            if name not in meanings:
                meanings[name] = needed.code
                write(needed)
            elif meanings[name] != needed.code:
                raise CannotWrite(f"{name} means two things")
        if piece.code not in written:
            written.append(piece.code)

    for piece in pieces:
        write(piece)
    if hidden := meanings.keys() & {name for piece in pieces for name in _bound_names(piece.code)}:
        raise CannotWrite(f"a handler would hide {min(hidden)}")
    return written


def _look_up(module: str, name: str) -> Piece:
    found = _definitions(module).get(name) or _definitions(HELPERS).get(name)
    match found and ast.parse(found.code).body[0]:
        case ast.ImportFrom(module=str(source), names=[alias]) if _path(source).exists():
            is_restated = module != HELPERS and name in _definitions(HELPERS)
            return _look_up(HELPERS, name) if is_restated else _look_up(source, alias.name)
        case ast.Import(names=[alias]) if _path(alias.name).exists():
            raise CannotWrite(f"{module} uses all of {alias.name}")
    # The module `declared` reads the data's files, which a reproduction does not have.
    if found is None or found.module == "declared":
        raise CannotWrite(f"{module} has no plain definition of {name}")
    return found


def _path(module: str) -> Path:
    return adapter_folder() / f"{module}.py"


@cache
def _source(module: str) -> str:
    helpers = files("mcp_skew.report") / "templates" / f"{HELPERS}.txt"
    return (helpers if module == HELPERS else _path(module)).read_text(encoding="utf-8")


@cache
def _definitions(module: str) -> dict[str, Piece]:
    """By the name that each binds. What is defined only under a condition is left out."""
    lines, found = _source(module).splitlines(), {}
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                found[alias.asname or alias.name] = Piece(ast.unparse(single), module)
        elif not isinstance(node, ast.If):
            first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
            code = re.sub(r" +# (noqa|type:).*", "", "\n".join(lines[first - 1 : node.end_lineno]))
            found |= dict.fromkeys(_bound_names(code), Piece(_DATA.sub(_data, code), module))
    return found


def _data(reading: re.Match[str]) -> str:
    value = getattr(declaration(), reading[1].lower())
    for key in re.findall(r"\w+", reading[2]):
        value = value[key]
    line = reading.string[: reading.start()].rpartition("\n")[2]
    return literal(value).replace("\n", "\n" + " " * (len(line) - len(line.lstrip())))


@cache
def _singled_out(module: str) -> set[object]:
    nodes = list(ast.walk(ast.parse(_source(module))))
    cases = (node.value for node in nodes if isinstance(node, ast.MatchValue))
    constants = (one.value for one in cases if isinstance(one, ast.Constant))
    return {*constants, *(node.name for node in nodes if isinstance(node, _Function))}


def _bound_names(code: str) -> set[str]:
    symbols = symtable.symtable(code, "server.py", "exec").get_symbols()
    return {one.get_name() for one in symbols if one.is_assigned() or one.is_imported()}


def _free_names(code: str) -> list[str]:
    """The names that code takes from its module. `server` is there already."""

    def used(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (one.get_name() for one in table.get_symbols() if one.is_global() and one.is_referenced())
        for child in table.get_children():
            yield from used(child)

    given = {"server", *vars(builtins), *_bound_names(code)}
    names = dict.fromkeys(used(symtable.symtable(code, "server.py", "exec")))
    return [name for name in names if name not in given and not name.startswith("__")]
