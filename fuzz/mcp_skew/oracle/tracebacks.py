"""Read the exception that a Python or JavaScript process died of from the end of its stderr."""

import re

_EXCEPTION = re.compile(r"^[ |]*(?:\w+\.)*(\w*(?:Error|Exception))(?::.*| \[.*)?$", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'File "(?:[^"\n]*/)?([^"/\n]*)", line \d+')
_SCRIPT_FRAME = re.compile(r"^ +at .*?([\w.-]+):\d+:\d+\)?$", re.MULTILINE)


def last_exception(stderr: str) -> str:
    """The line that names the exception, or failing that the last line."""
    named = [match[0].lstrip(" |") for match in _EXCEPTION.finditer(stderr)]
    return (named or stderr.strip().splitlines() or [""])[-1].strip()[:300]


def site(stderr: str, *, first: bool = False) -> str | None:
    """The exception's type and the file that raised it. Its message, function and line vary too much."""
    matches = list(_EXCEPTION.finditer(stderr))
    if not matches:
        return None
    last = matches[0 if first else -1]
    files = (
        _SCRIPT_FRAME.findall(stderr, last.end())[:1] or _PYTHON_FRAME.findall(stderr, 0, last.start())[-1:]
    )
    return f"{last[1]} in {files[0]}" if files else None
