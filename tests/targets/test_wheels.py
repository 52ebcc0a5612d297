"""Nothing is built from source unasked. `index.endings` gives the files of a release that is not one pure wheel."""

import os
import subprocess
import sys

import pytest

from mcp_skew.targets import Script, TargetError, parse_target, prepare, read_requirements
from mcp_skew.targets.python import fuzzing, wheels
from targets.building import build, pins_of, python_of

pytestmark = pytest.mark.live

MINOR = sys.version_info.minor
SOURCE, WINDOWS, FOR_3_11 = ".tar.gz", "-py3-none-win_amd64.whl", "-cp311-none-any.whl"


def on_a_later_python(test):
    """On 3.11 there is no older Python to choose, and so no such test. `make newest` runs it."""
    return test if MINOR > 11 else None


def test_a_package_with_wheels_only_for_others_is_built_only_on_request(index, monkeypatch):
    index.endings["dep", "1.0"] = [SOURCE, WINDOWS]
    index.uploads["dep", "0.9"] = "2023-01-01"  # It has a wheel, but is not the release of that day.
    with pytest.raises(TargetError, match=rf"dep 1\.0 has no wheel for Python 3\.{MINOR} .*FROM_SOURCE=1"):
        build("mcp==1.2.0")
    assert not index.built.exists()
    monkeypatch.setenv("MCP_SKEW_BUILD_FROM_SOURCE", "1")
    assert pins_of(build("mcp==1.2.0")) == ["dep==1.0", "mcp==1.2.0"]
    assert index.built.exists()


def test_a_package_that_is_published_only_as_source_is_built_and_noted(index):
    index.endings["dep", "1.0"] = [SOURCE]
    prepared = build("mcp==1.2.0")
    assert pins_of(prepared) == ["dep==1.0", "mcp==1.2.0"]
    assert prepared.notes == ("dep 1.0 was built from source, as it has no wheel",)


def test_a_users_requirement_is_built_if_no_python_has_its_wheel(index, tmp_path):
    index.uploads["extra", "3.0"], index.endings["extra", "3.0"] = "2026-01-01", [SOURCE, WINDOWS]
    (file := tmp_path / "r.txt").write_text("extra")
    prepared = prepare(Script(parse_target("mcp==1.9.0"), "server.py", read_requirements(file)))
    assert "extra 3.0 was built from source, as it has no wheel" in prepared.notes


@on_a_later_python
@pytest.mark.parametrize("endings", [[SOURCE, FOR_3_11], [FOR_3_11]])
def test_the_python_that_is_needed_is_named_in_one_line(index, monkeypatch, endings):
    index.endings["dep", "1.0"] = endings
    monkeypatch.setattr(wheels, "installed_pythons", dict)
    with pytest.raises(
        TargetError, match=r"^could not install mcp==1\.2\.0: it needs Python 3\.11, as "
    ) as raised:
        build("mcp==1.2.0")
    assert len(str(raised.value)) < 200
    assert not index.built.exists()


@on_a_later_python
def test_an_older_python_is_used_for_the_sdk_and_for_a_script_on_it(index, tmp_path):
    if 11 not in wheels.installed_pythons() and not os.environ.get("CI"):
        pytest.skip("Python 3.11 is not installed")
    index.endings["dep", "1.0"], index.uploads["extra", "3.0"] = [SOURCE, FOR_3_11], "2026-01-01"
    sdk = build("mcp==1.2.0")
    assert sdk.notes == (f"it runs on Python 3.11, as dep 1.0 has no wheel for Python 3.{MINOR}",)
    assert build("mcp==1.2.0") == sdk
    (file := tmp_path / "r.txt").write_text("extra; python_version == '3.11'")
    script = prepare(Script(parse_target("mcp==1.2.0"), "server.py", read_requirements(file)))
    assert pins_of(script) == ["dep==1.0", "extra==3.0", "mcp==1.2.0"]
    for prepared in (sdk, script):
        assert subprocess.check_output([python_of(prepared), "-V"]).startswith(b"Python 3.11.")
    assert not index.built.exists()


@pytest.mark.parametrize(
    ("version", "endings"), [("3.0.0", [SOURCE, WINDOWS]), ("2.2.2", ["-py3-none-any.whl"])]
)
def test_fuzz_says_so_where_atheris_3_has_no_wheel(index, monkeypatch, version, endings):
    monkeypatch.setattr(fuzzing, "_SAME_AS_OURS", ())
    monkeypatch.setattr(fuzzing, "_OTHERS", ())
    index.uploads["atheris", version], index.endings["atheris", version] = "2025-01-01", endings
    with pytest.raises(TargetError, match=r"^atheris has no wheel for .* it needs Linux on x86-64$"):
        fuzzing.for_fuzzing(prepare(parse_target("mcp==1.2.0")))
    assert not index.built.exists()
