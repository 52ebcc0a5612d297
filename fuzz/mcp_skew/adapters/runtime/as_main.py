"""Run a user's server as Python would, watched for exceptions, and over HTTP if that is asked for.

    python as_main.py FRONT KIND ENTRY [ARG...]

FRONT is `stdio`, or the mode of an HTTP server. ENTRY is a `file`, a `module`, or a `function` as `module:name`.
The fork server imports this file and the SDK ahead. Every line of the user's code runs anew in each child.
"""

import builtins
import functools
import importlib
import importlib.util
import os
import runpy
import sys
import types
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any

ADAPTERS = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_, FRONT, KIND, ENTRY, *ARGUMENTS = sys.argv


def load(path: str) -> Any:
    """One of our own modules. It is not registered, as the user may have one of the same name."""
    spec = importlib.util.spec_from_file_location("__skew_helper__", os.path.join(ADAPTERS, path))
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


class Patcher:
    """Changes modules just after they are imported, so that the user's code still decides when that is."""

    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self.patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.patches:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, others), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: types.ModuleType) -> None:
                execute(module)
                self.patches[name](module)

            spec.loader.exec_module = execute_and_patch
        return spec


front = (
    None if FRONT == "stdio" else load("runtime/http_front.py").Front(FRONT, load("mcp_python/http_modes.py"))
)
watcher = load("runtime/watcher.py")
sys.meta_path.insert(0, Patcher(watcher.PATCHES | (front.patches if front else {})))
sys.argv = [ENTRY, *ARGUMENTS]
# Before the SDK is imported, so that a script's neighbours shadow what they would.
sys.path[:1] = {"file": [os.path.dirname(os.path.realpath(ENTRY))], "module": [os.getcwd()], "function": []}[
    KIND
]


def compile_script(loader: SourceFileLoader) -> types.CodeType:
    """A fuzzer replaces this, to instrument the script."""
    return loader.source_to_code(loader.get_data(loader.path), loader.path)


def run_file() -> None:
    # Not runpy, which takes __main__ away again while the script's threads may still be serving.
    path = os.path.abspath(ENTRY)
    loader = SourceFileLoader("__main__", path)
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(__file__=path, __loader__=loader, __cached__=None, __builtins__=builtins)
    exec(compile_script(loader), vars(module))


def run_function() -> None:
    module, _, name = ENTRY.partition(":")
    function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    sys.exit(function())


def main() -> None:
    # What a handler prints then shows during its own call, and not when a buffer fills.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    run_module = functools.partial(runpy.run_module, ENTRY, run_name="__main__", alter_sys=True)
    run = {"file": run_file, "module": run_module, "function": run_function}[KIND]
    if front:
        front.around(run)
    else:
        run()


if __name__ == "__main__":
    main()
