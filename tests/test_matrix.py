"""Each release that tox.ini pins is held to something."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_each_pinned_release_has_a_baseline_and_a_place_in_the_corpus():
    listed = json.loads(
        subprocess.check_output([sys.executable, ROOT / "scripts/matrix.py", "list"], timeout=60)
    )
    releases = {name for name in listed if name.startswith("mcp-")}
    cases = [json.loads(path.read_text()) for path in (ROOT / "corpus").glob("*.json")]
    recorded = {name.replace("==", "-") for case in cases for name in case["fails_on"] + case["passes_on"]}

    assert "mcp-2.4.1" in releases and "mcp-latest" not in releases
    assert releases == {path.stem for path in (ROOT / "baselines").glob("*.toml")}
    assert releases <= recorded


def test_each_pinned_npm_release_has_a_place_in_the_corpus():
    listed = json.loads(
        subprocess.check_output([sys.executable, ROOT / "scripts/matrix.py", "list"], timeout=60)
    )
    releases = {name.removeprefix("npm-") for name in listed if name.startswith("npm-")}
    cases = [json.loads(path.read_text()) for path in (ROOT / "corpus").glob("*.json")]
    recorded = {name.rpartition("/")[2].replace("@", "-") for case in cases for name in case["fails_on"]}

    assert releases and releases <= recorded
