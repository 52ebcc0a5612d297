"""Add atheris's counters to modules as they are imported, and keep the result in the cache.

Rewriting an SDK's bytecode takes ten seconds or more. What atheris writes cannot be stored as it is, because it holds
the atheris module and the numbers of this process's counters. So markers stand for both until the code is loaded.
"""

import hashlib
import marshal
import sys
from collections.abc import Callable
from importlib import metadata
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from mcp_skew.inprocess.loop import not_a_hang
from mcp_skew.targets import cache
from mcp_skew.textfiles import write_atomically

_ATHERIS, _COUNTER = "\0mcp-skew: atheris", "\0mcp-skew: counter"


class Instrumenter:
    def __init__(self, atheris: Any) -> None:
        self._atheris = atheris
        self._folder = cache.root() / "instrumented" / cache.digest(sys.version, metadata.version("atheris"))

    def install(self, is_wanted: Callable[[str, str], bool]) -> None:
        """From now on, instrument each module that is wanted by its name and path."""
        plain = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self.code_of(loader) if is_wanted(name, loader.path) else plain(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def code_of(self, loader: SourceFileLoader) -> CodeType:
        source = loader.get_data(loader.path)
        # By content alone, so that releases and checkouts share the files that they have in common.
        stored = Path(self._folder, hashlib.sha256(source).hexdigest())
        if not stored.exists():
            with not_a_hang():
                marked = self._marked(loader.source_to_code(source, loader.path))
            write_atomically(stored, marshal.dumps(marked))
        return _rewritten(marshal.loads(stored.read_bytes()), self._linked, loader.path)

    def _marked(self, code: CodeType) -> CodeType:
        atheris, reserve = self._atheris, self._atheris._reserve_counter
        numbers = iter(range(sys.maxsize))
        atheris._reserve_counter = lambda: (_COUNTER, next(numbers))
        try:
            patched = atheris.patch_code(code, trace_dataflow=True)
        finally:
            atheris._reserve_counter = reserve
        return _rewritten(patched, lambda value: _ATHERIS if value is atheris else value, "")

    def _linked(self, value: object) -> object:
        if type(value) is tuple and value[:1] == (_COUNTER,):
            return self._atheris._reserve_counter()
        return self._atheris if type(value) is str and value == _ATHERIS else value


def _rewritten(code: CodeType, change: Callable[[object], object], path: str) -> CodeType:
    constants = (
        _rewritten(one, change, path) if isinstance(one, CodeType) else change(one) for one in code.co_consts
    )
    return code.replace(co_consts=tuple(constants), co_filename=path)
