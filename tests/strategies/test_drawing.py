import os
import subprocess
import sys

import pytest

SCRIPT = """
import itertools, sys
import local
from hypothesis_mcp import cases
from mcp_skew.search.drawing import draw
for case in itertools.islice(draw(cases("2026-07-28"), sys.argv[1]), 90):
    print(case.to_json())
"""


@pytest.mark.live
def test_the_seed_alone_fixes_the_cases(tmp_path):
    def drawn(seed, salt):
        folder = tmp_path / f"{seed}-{salt}"
        folder.mkdir()
        literals = [value for n in range(200) for value in (f"s{salt}-{n}", salt * 1000 + n)]
        (folder / "local.py").write_text(f"LITERALS = {literals}")
        env = os.environ | {"PYTHONHASHSEED": str(salt), "PYTHONUTF8": "1"}
        return subprocess.check_output([sys.executable, "-c", SCRIPT, seed], cwd=folder, env=env, timeout=120)

    first = drawn("a", 1)
    assert len(first.splitlines()) == 90
    assert drawn("a", 2) == first
    assert drawn("b", 1) != first
