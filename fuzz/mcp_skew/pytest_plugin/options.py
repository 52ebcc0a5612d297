"""The plugin's settings: each is a flag `--skew-NAME` and an ini option `skew_NAME`."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest

HOW = "set skew_target, skew_cmd, skew_url, skew_server or skew_project, or pass a flag such as --skew-cmd"
SHIPPED = "shipped"

_TARGETS = {
    "target": "an SDK, such as mcp==2.4.1",
    "cmd": "the command of a stdio server",
    "url": "a running server, on Streamable HTTP or HTTP+SSE",
    "server": "a Python script to run on each SDK",
    "project": "a Python or Node project to run on each SDK",
    "mcp_config": "a host's file of servers",
}
_DETAILS = {
    "requirements": "what the script needs",
    "entry": "what starts the project",
    "mcp_server": "the only server of the host's file to test",
    "examples": "a TOML file of known-good arguments",
    "baseline": "a file of accepted findings (default: that of [tool.mcp-skew])",
    "env": "NAME[=VALUE] for the command or script, hidden in failures",
    "header": "'NAME: VALUE' for the URL, hidden in failures",
    "allow_tool": "call this tool though it is not marked read-only",
    "rate": "requests a second to your own server",
    "timeout": "seconds that a reply may take",
    "call_timeout": "seconds that a tool, prompt or resource of your own server may take",
    "start_timeout": "seconds that a start may take",
}
_CORPUS = {"corpus": f"a folder of saved cases to collect, or '{SHIPPED}'"}


@dataclass(frozen=True)
class Chosen:
    sdks: list[str]
    flags: list[str] = field(repr=False)
    """The rest, as the command line takes it."""
    folder: Path
    """Where relative paths start."""


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("mcp-skew")
    for name, about in (_TARGETS | _DETAILS | _CORPUS).items():
        flag = f"--skew-{name.replace('_', '-')}"
        group.addoption(flag, action="append", default=[], metavar="VALUE", help=about)
        parser.addini(f"skew_{name}", f"{about} (one a line)", type="linelist")


def chosen(config: pytest.Config) -> Chosen | None:
    """A target given by flag sets the file's settings aside: their secrets and permits are for its own."""
    flagged = any(config.getoption(f"skew_{name}") for name in _TARGETS)
    values = {
        name: config.getoption(f"skew_{name}") or ([] if flagged else _ini(config, name))
        for name in _TARGETS | _DETAILS
    }
    if not any(values[name] for name in _TARGETS):
        return None
    sdks = values.pop("target")
    flags = [f"--{name.replace('_', '-')}={value}" for name, given in values.items() for value in given]
    return Chosen(sdks, flags, _folder(config, flagged))


def corpus_folders(config: pytest.Config) -> list[Path]:
    flagged = config.getoption("skew_corpus")
    folders = []
    for text in flagged or _ini(config, "corpus"):
        folder = Path(os.path.abspath(_folder(config, bool(flagged)) / text))
        if text == SHIPPED:
            from mcp_skew.store.corpus import shipped

            folder = shipped()
        if not folder.is_dir():
            raise pytest.UsageError(f"mcp-skew: the corpus {str(folder)!r} is not a folder")
        if not any(path.suffix.lower() == ".json" for path in folder.rglob("*")):
            raise pytest.UsageError(f"mcp-skew: the corpus {str(folder)!r} holds no .json files")
        folders.append(folder)
    return folders


def _ini(config: pytest.Config, name: str) -> list[str]:
    try:
        value = config.getini(f"skew_{name}")
    except TypeError as error:
        raise pytest.UsageError(f"mcp-skew: skew_{name} must be a list of strings") from error
    return [str(item) for item in value]


def _folder(config: pytest.Config, flagged: bool) -> Path:
    return config.inipath.parent if config.inipath and not flagged else config.invocation_params.dir
