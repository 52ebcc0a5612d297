import math
from types import SimpleNamespace

import pytest

from mcp_skew.cli.progress import Display, describe


@pytest.mark.parametrize(
    ("done", "total", "allowed", "line"),
    [
        (0, 4000, math.inf, "0 of 4,000"),
        (1000, 4000, math.inf, "1,000 of 4,000, 0:01:30 left"),
        (1000, 4000, 20, "1,000 of 4,000, 0:00:20 left"),
        (4100, 4000, math.inf, "4,000 of 4,000, 0:00:00 left"),
        (1000, None, 3700, "1,000 cases, 1:01:40 left"),
        (1000, None, -1, "1,000 cases, 0:00:00 left"),
        ("12 edges", None, 5, "12 edges"),
    ],
)
def test_a_line_has_the_total_and_the_time_left(done, total, allowed, line):
    assert describe("Searching", done, total, 30, allowed) == f"Searching: {line}"


@pytest.fixture
def clock():
    return SimpleNamespace(now=100)


@pytest.fixture
def display(clock, monkeypatch):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    return Display(SimpleNamespace(stopped=False), ["swordfish"], lambda: clock.now)


def test_a_log_gets_a_line_now_and_then(display, clock, capsys):
    display.begin("Shrinking", 0)
    display.begin("Searching", 100, deadline=160)
    for clock.now, done in [(101, 1), (111, 50), (140, 51), (142, 52)]:
        display.update(done)
    out, err = capsys.readouterr()
    assert out == ""
    assert err.splitlines() == [
        "Searching...",
        "Searching: 50 of 100, 0:00:11 left",
        "Searching: 52 of 100, 0:00:18 left",
    ]


def test_what_a_target_says_stays_text_and_loses_its_secrets(display, capsys):
    display.say("[bold]a[/] :smile: \x1b[2J\nswordfish")
    assert capsys.readouterr().err == r"[bold]a[/] :smile: \x1b[2J\n***" + "\n"
