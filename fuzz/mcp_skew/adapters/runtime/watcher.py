"""Report on stderr each exception that a Python SDK turns into a reply. `targets/stacks.py` reads the lines.

Every release builds its error, or its failed tool result, while it is handling the exception. So those two classes
are all that is changed, and the user's own code runs untouched and at full speed.
"""

import contextlib
import dis
import functools
import json
import os
import sys
from collections.abc import Iterator
from types import TracebackType
from typing import Any

MARK = "\x1emcp-skew "
SDK_PACKAGES = ("mcp", "mcp_types", "fastmcp")
MOST_LINKS = 8
# Of a longer stack, this many frames at each end are reported.
FRAMES_AT_AN_END = 25
LONGEST_MESSAGE = 2_000


def chain(error: BaseException | None) -> Iterator[BaseException]:
    """The exception, and then those that it was raised from or holds."""
    for _ in range(MOST_LINKS):
        if error is None:
            return
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            yield error
            error = error.__cause__ or error.__context__


def frames(link: TracebackType | None) -> Iterator[list[object]]:
    while link:
        frame, code = link.tb_frame, link.tb_frame.f_code
        raises = dis.opname[code.co_code[link.tb_lasti]] == "RAISE_VARARGS"
        is_sdk = str(frame.f_globals.get("__name__")).partition(".")[0] in SDK_PACKAGES
        if frame.f_globals is not globals():
            yield [code.co_filename, link.tb_lineno or 0, code.co_name, raises, is_sdk]
        link = link.tb_next
        # A result is checked after its handler has returned, so the handler has no frame of its own.
        if is_sdk and link and link.tb_frame.f_code.co_name.endswith("convert_result"):
            handler = getattr(getattr(frame.f_locals.get("self"), "fn", None), "__code__", None)
            if handler:
                yield [handler.co_filename, handler.co_firstlineno, handler.co_name, False, False]


def described(error: BaseException) -> dict[str, object]:
    stack = list(frames(error.__traceback__))
    del stack[FRAMES_AT_AN_END:-FRAMES_AT_AN_END]
    return {"kind": type(error).__name__, "message": str(error)[:LONGEST_MESSAGE], "frames": stack}


def report(line: bytes) -> None:
    """A fuzzer that has the server in its own process replaces this."""
    os.write(2, line)


def watch(kind: Any) -> None:
    build = kind.__init__

    @functools.wraps(build)
    def build_and_report(self: Any, /, **members: Any) -> None:
        if error := sys.exception():
            # An exception's `__str__` is the user's, and may fail.
            with contextlib.suppress(Exception):
                report(f"{MARK}{json.dumps([described(one) for one in chain(error)])}\n".encode())
        build(self, **members)

    kind.__init__ = build_and_report


def patch(types: Any) -> None:
    for kind in (getattr(types, name, None) for name in ("ErrorData", "CallToolResult")):
        if kind and "__init__" not in vars(kind):
            watch(kind)


PATCHES = {"mcp.types": patch, "mcp_types": patch}
