import os
import shutil
import socket
import subprocess
import time
from multiprocessing.process import BaseProcess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _stays_quick(request, monkeypatch):
    """`make quick` runs every test that has neither mark, so those may not wait for anything."""

    def refuse(*args, **kwargs):
        pytest.fail("a test that sleeps, connects or starts a process must be marked `live` or `sdk`")

    if not any(map(request.node.get_closest_marker, ("sdk", "live"))):
        waiting = [
            (time, "sleep"),
            (socket.socket, "connect"),
            (subprocess.Popen, "__init__"),
            (BaseProcess, "start"),
        ]
        for owner, name in waiting:
            monkeypatch.setattr(owner, name, refuse)


@pytest.fixture(scope="session")
def spec_dir():
    """A checkout of the specification, or any folder with its schema/ layout."""
    if directory := os.environ.get("MCP_SPEC_DIR"):
        return Path(directory)
    if os.environ.get("CI"):
        pytest.fail("MCP_SPEC_DIR must be set in CI")
    pytest.skip("set MCP_SPEC_DIR to a checkout of the specification")


@pytest.fixture(scope="session")
def node():
    if not (shutil.which("node") and shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Node.js and npm must be on PATH")
