import pytest

from mcp_skew.targets.ecosystems import crash_site, last_exception

PYTHON = (
    'Traceback (most recent call last):\n  File "a.py", line 1, in main\n  File "b.py", line 2, in load\n'
)
GROUP = '  | ExceptionGroup: a\n    |   File "a.py", line 3, in loop\n    | a.b.BadError: no\n    +---\n'
SCRIPT = "TypeError: x is null\n    at async Server.handle (a.js:1:2)\n    at run (b.js:3:4)\n\nNode.js v22\n"


@pytest.mark.parametrize(
    ("stderr", "line", "place"),
    [
        (PYTHON + "KeyError: 'a'\n", "KeyError: 'a'", "KeyError in b.py"),
        (PYTHON + "KeyError: 'a'\n" + PYTHON + "OSError\nbye\n", "OSError", "OSError in b.py"),
        (GROUP, "a.b.BadError: no", "BadError in a.py"),
        (SCRIPT, "TypeError: x is null", "TypeError in a.js"),
        ("starting\nout of memory\n", "out of memory", None),
        ("Error: no frames\n", "Error: no frames", None),
        ("", "", None),
    ],
)
def test_the_last_exception_and_its_site(stderr, line, place):
    assert (last_exception(stderr), crash_site(stderr)) == (line, place)
