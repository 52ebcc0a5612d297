import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def check(directory):
    command = [sys.executable, ROOT / "scripts/check_adapters.py", directory]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.mark.sdk
def test_an_error_against_one_sdk_fails_the_check(tmp_path):
    adapter = shutil.copytree(ROOT / "fuzz/mcp_skew/adapters/mcp_python", tmp_path / "mcp_python")
    # Only 2.x spells this attribute in snake case.
    (adapter / "planted.py").write_text(
        "from mcp.types import Tool\n\n\ndef f(t: Tool) -> object:\n    return t.input_schema\n"
    )
    done = check(adapter)
    assert done.returncode == 1
    old, new = done.stdout.split("against mcp==2.4.1")
    assert re.findall(r"^(\S+): error: .*\[(.*)\]$", old, re.M) == [("planted.py:5", "attr-defined")]
    assert "Success" in new


@pytest.mark.live
def test_a_missing_directory_is_a_usage_error(tmp_path):
    done = check(tmp_path / "absent")
    assert done.returncode == 2
    assert "not a directory" in done.stderr
