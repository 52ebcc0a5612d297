import os
import shutil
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
