import pickle

import pytest

from mcp_skew.targets import TargetError, parse_target


@pytest.mark.parametrize(
    ("text", "pin", "extras"),
    [
        ("mcp", None, ()),
        ("MCP == 1.9.3", "1.9.3", ()),
        ("mcp==1.2", "1.2", ()),
        ("mcp==1.*", None, ()),
        ("mcp<=1.2.0", None, ()),
        ("mcp~=1.0", None, ()),
        ("mcp>1.2.0", None, ()),
        ("mcp!=1.2.0", None, ()),
        ("mcp[cli]>=1.0,<2", None, ("cli",)),
    ],
)
def test_releases(text, pin, extras):
    target = parse_target(text)
    assert (target.package, target.pin, target.extras) == ("mcp", pin, extras)
    assert pickle.loads(pickle.dumps(target)) == target


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "empty"),
        ("--index-url=x", "looks like an option"),
        ("flask", "no adapter for the package 'flask'; known SDKs: .*mcp"),
        ("mcp==1.1.3", "oldest supported release of mcp is 1.2.0"),
        ("mcp<1.2", "too old"),
        ("mcp==1.1.*", "too old"),
        ("mcp=1.9", "not a target"),
        ("mcp===banana", "not a target"),
        ("mcp; os_name=='posix'", "marker"),
        ("mcp\x1b[2J", "control character"),
        ("gem:mcp", "not a supported kind"),
        ("./absent", "does not exist"),
        ("git+ext::sh", "git target is"),
        ("git+file:///repo@--upload-pack=x", "not the name of a git branch"),
        ("git+file:///repo@", "not the name of a git branch"),
        ("git+file:///repo#subdirectory=x", "repository root"),
    ],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(TargetError, match=cause) as raised:
        parse_target(text)
    assert str(raised.value).isprintable()


def test_a_folder_is_known_by_its_project_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mcp").mkdir()
    project = tmp_path / "mcp" / "pyproject.toml"
    with pytest.raises(TargetError, match=r"no pyproject\.toml"):
        parse_target("./mcp")
    for content, cause in [
        ("[", "could not read"),
        ("project=1", "no project name"),
        ("project.name='x'", "'x'"),
    ]:
        project.write_text(content)
        with pytest.raises(TargetError, match=cause):
            parse_target("./mcp")
    project.write_text("project.name = 'MCP'")
    assert parse_target("./mcp").path == tmp_path / "mcp"
    assert parse_target("mcp").pin is None


@pytest.mark.parametrize(
    ("text", "shown", "ref"),
    [
        ("git+https://me:secret@a.invalid/sdk@fix/x", "git+https://a.invalid/sdk@fix/x", "fix/x"),
        ("git+https://secret@a.invalid/sdk", "git+https://a.invalid/sdk", "HEAD"),
        ("git+ssh://git@a.invalid/sdk@v1", "git+ssh://git@a.invalid/sdk@v1", "v1"),
    ],
)
def test_git_targets_are_shown_without_credentials(text, shown, ref):
    target = parse_target(text)
    assert (target.text, target.ref) == (shown, ref)
    assert "secret" not in repr(target)


@pytest.mark.parametrize("text", ["https://me:secret@a.invalid/x", "git+https://me:secret/x@a.invalid/x"])
def test_errors_hold_no_credentials(text):
    with pytest.raises(TargetError) as raised:
        parse_target(text)
    assert "secret" not in str(raised.value)
