"""What a user installs does the main job away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)


def succeed(*command, cwd):
    done = run(*command, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    # With no --wheel, the wheel is built from the source distribution, which tests both.
    succeed(find_uv_bin(), "build", "--python", sys.executable, cwd=source)
    (built,) = (source / "dist").glob("*.whl")
    return built


def git_url(source):
    git = ("git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false")
    for command in (("init",), ("add", "."), ("commit", "-m", "a")):
        succeed(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.sdk
@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_runs_the_main_job_and_leaves_only_its_report(package, tmp_path):
    source, venv, folder = tmp_path / "source", tmp_path / "venv", tmp_path / "folder"
    for name in ("strategies", "corpus", "fuzz"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    uv = find_uv_bin()
    succeed(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    succeed(uv, "pip", "install", "-p", venv, "-c", ROOT / "constraints.txt", package(source), cwd=tmp_path)
    shutil.rmtree(source)
    folder.mkdir()

    arguments = ("mcp==1.30.0", "--revision", "2024-11-05", "--cases", "0", "--starts", "0")
    done = run(venv / "bin" / "mcp-skew", "run", *arguments, "--report", "r.json", cwd=folder)

    assert done.returncode in (0, 1), done.stderr
    assert [path.name for path in folder.iterdir()] == ["r.json"]
    findings = json.loads((folder / "r.json").read_text())["findings"]
    assert any(f["confirmed"] and "-32601" in f["expected"] and "-32602" in f["observed"] for f in findings)


@pytest.mark.live
def test_the_harness_imports_no_sdk(tmp_path):
    script = """
import importlib, pkgutil, sys, mcp_skew
for module in pkgutil.walk_packages(mcp_skew.__path__, "mcp_skew."):
    if not module.name.startswith(("mcp_skew.adapters", "mcp_skew.__main__")):
        importlib.import_module(module.name)
print(*sys.modules)
"""
    loaded = set(succeed(sys.executable, "-c", script, cwd=tmp_path).split())
    assert "mcp_skew.search.campaign" in loaded
    assert not loaded & {"mcp", "mcp_types"}
