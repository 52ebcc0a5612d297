"""Load a target into this process: a family's reference, or a user's own server."""

import asyncio
import inspect
import logging
import os
import site
import sys
import warnings
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module, util
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from mcp_skew.inprocess.client import RunClient
from mcp_skew.inprocess.loop import Clocks, Loop
from mcp_skew.inprocess.threads import ThreadedLoop, divert_threads
from mcp_skew.targets.families import ADAPTERS, package_named
from mcp_skew.targets.python.fuzzing import Subject


@dataclass(frozen=True)
class Fronts:
    serve_stdio: Callable[[], Awaitable[None]]
    http_app: Callable[[], Any]
    """A new ASGI app, or None from a release that has none in this mode."""
    run_client: RunClient | None = None
    log: bytearray | None = field(default=None, compare=False)
    """Where the exceptions in a user's handlers are reported."""


def load(
    subject: Subject,
    mode: str,
    then: Callable[[Fronts, Loop], None],
    compile_script: Callable[[SourceFileLoader], CodeType] | None = None,
) -> None:
    """Call `then`, which must end the process, with the target's fronts and the loop to run them on."""
    clocks = Clocks()
    divert_threads()

    def quietly(fronts: Fronts) -> None:
        logging.disable(logging.CRITICAL)
        warnings.simplefilter("ignore")
        clocks.loop = loop = ThreadedLoop() if subject.entry else Loop()
        then(fronts, loop)

    if subject.entry:
        _UserServer(subject, mode, quietly).run(compile_script)
        sys.exit("it ended without asking its SDK to serve")
    script = package_named(subject.package).in_process
    assert script is not None
    sys.path.insert(0, str(script.parent))
    adapter = import_module(script.stem)
    serve_stdio, http_app = (partial(front, mode) for front in (adapter.serve_stdio, adapter.http_app))
    quietly(Fronts(serve_stdio, http_app, getattr(adapter, "run_client", None)))


class _UserServer:
    """The user's code runs as it always does, up to the call that would begin to serve. That call never returns."""

    def __init__(self, subject: Subject, mode: str, then: Callable[[Fronts], None]) -> None:
        self._subject, self._mode, self._then = subject, mode, then
        self._log, self._is_serving = bytearray(), False

    def run(self, compile_script: Callable[[SourceFileLoader], CodeType] | None) -> None:
        site.addsitedir(self._subject.site_packages)
        script = str(ADAPTERS / "runtime" / "as_main.py")
        sys.argv = [script, "stdio", *self._subject.entry]
        spec = util.spec_from_file_location("__skew_main__", script)
        assert spec is not None and spec.loader is not None
        runner: Any = util.module_from_spec(spec)
        spec.loader.exec_module(runner)
        runner.watcher.report = self._log.extend
        runner.compile_script = compile_script or runner.compile_script
        self._modes, self._entrances = (
            runner.load("mcp_python/http_modes.py"),
            runner.load("runtime/http_front.py").ENTRANCES,
        )
        patches = {
            "mcp.server.fastmcp.server": lambda module: self._divert(module.FastMCP, self._modes.new_app),
            "mcp.server.mcpserver.server": lambda module: self._divert(module.MCPServer, self._modes.new_app),
            "fastmcp.server.server": lambda module: self._divert(module.FastMCP, self._modes.fastmcp_app),
            "mcp.server.lowlevel.server": lambda module: self._divert_low_level(module.Server),
        }
        sys.meta_path.insert(0, runner.Patcher(patches))
        runner.main()

    def _divert(self, kind: Any, make_app: Callable[..., Any]) -> None:
        on_stdio = kind.run_stdio_async
        quiet = {"show_banner": False} if "show_banner" in inspect.signature(on_stdio).parameters else {}

        async def serve(server: Any, *arguments: Any, **options: Any) -> None:
            self._take_over(
                partial(on_stdio, server, **quiet), partial(make_app, server, self._mode, options)
            )

        for name in filter(partial(hasattr, kind), self._entrances):
            setattr(kind, name, serve)

    def _divert_low_level(self, kind: Any) -> None:
        run = kind.run

        async def serve(
            server: Any, read_stream: Any, write_stream: Any, *arguments: Any, **options: Any
        ) -> None:
            async def on_stdio() -> None:
                async with import_module("mcp.server.stdio").stdio_server() as streams:
                    await run(server, *streams, *arguments, **options)

            if self._is_serving:
                await run(server, read_stream, write_stream, *arguments, **options)
                return
            for own in (one for one in (*arguments, *options.values()) if hasattr(one, "server_name")):
                server.create_initialization_options = lambda *_, own=own, **__: own
            self._take_over(on_stdio, partial(self._modes.low_level_app, server, self._mode))

        kind.run = serve

    def _take_over(self, serve_stdio: Callable[[], Awaitable[None]], http_app: Callable[[], Any]) -> None:
        """Step out of the user's event loop, so that ours can run. Their `with` blocks stay open."""
        self._is_serving, task = True, asyncio.current_task()
        assert task is not None
        asyncio._leave_task(task.get_loop(), task)
        asyncio._set_running_loop(None)
        self._then(Fronts(serve_stdio, http_app, log=self._log))


def is_own_code(subject: Subject, name: str, path: str) -> bool:
    """True for a module of the SDK, or one in the folder of a user's server that was not installed there."""
    if name.partition(".")[0] in subject.packages:
        return True
    if not (subject.folder and os.path.isfile(path)):
        return False  # Generated code has a name such as `<string>`.
    is_within = os.path.realpath(path).startswith(subject.folder + os.sep)
    return is_within and "site-packages" not in path and not path.startswith(sys.base_prefix + "/lib/")
