"""A user's server that is awkward to meet: what is left out is said, and one fault costs one operation."""

import shlex
import shutil
import subprocess
import sys

import pytest

from families.toys import TOY, toy_report
from harness.wrapping import unwrapped

pytestmark = [pytest.mark.live, pytest.mark.xdist_group("interop")]

MEET = ("interop", "custom:toy@1.0.0", "--clients-only", "--cases", "0")


def server(folder, habit):
    shutil.copy(TOY / "server.py", folder)
    (folder / "fault.txt").write_text(habit)
    return [sys.executable, str(folder / "server.py")]


def meet_over_http(folder, habit, *flags):
    with subprocess.Popen([*server(folder, habit), "http"], stdout=subprocess.PIPE, text=True) as process:
        try:
            return toy_report(folder, *MEET, "--url", process.stdout.readline().strip(), *flags)
        finally:
            process.kill()


def test_a_rate_limit_is_waited_for_and_what_is_forbidden_is_left_out(tmp_path):
    done, report = meet_over_http(tmp_path, "server-is-guarded", "--rate", "200")
    (pair,) = report["pairs"]
    assert (done.returncode, pair["status"], pair["areas"]["resources"]) == (0, "ok", "ok"), done.stdout
    assert list(pair["not_performed"]) == ["the server turned it away with HTTP 403"]
    assert "left out with http://127.0.0.1" in done.stdout


def test_a_client_that_gives_up_on_a_stray_print_meets_the_server_again(tmp_path):
    _, report = toy_report(tmp_path, *MEET, "--cmd", shlex.join(server(tmp_path, "server-prints")))
    (pair,) = report["pairs"]
    (failure,) = pair["failures"]
    assert (failure["operation"], pair["areas"]["prompts"]) == ("tool:say", "ok")
    assert {id.rpartition("-")[0] for id in failure["findings"]} == {
        "stdout-only-messages",
        "client-survives",
    }


def test_a_revision_that_the_probe_was_not_offered_is_not_green(tmp_path):
    done, report = toy_report(tmp_path, *MEET, "--cmd", shlex.join(server(tmp_path, "server-is-picky")))
    assert (done.returncode, report["pairs"][0]["status"], report["findings"]) == (2, "unsupported", [])
    assert "did not offer to mcp-skew" in unwrapped(done.stdout)


def test_a_client_that_may_do_nothing_but_connect_is_not_green(tmp_path):
    done, report = meet_over_http(tmp_path, "server-shuns-toy")
    (pair,) = report["pairs"]
    assert (done.returncode, pair["status"]) == (2, "unsupported"), done.stdout
    assert pair["reason"] == "each operation was left out, as the server turned it away with HTTP 403"


def test_a_death_just_after_the_last_call_is_noticed(tmp_path):
    done, report = toy_report(tmp_path, *MEET, "--cmd", shlex.join(server(tmp_path, "server-exits-late")))
    (pair,) = report["pairs"]
    assert (done.returncode, pair["status"], pair["at_fault"]) == (1, "failed", ["server"]), done.stdout
    assert "the shelf fell" in pair["failures"][0]["reason"]
