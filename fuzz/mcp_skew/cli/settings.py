"""Defaults for flags, from `[tool.mcp-skew]` in the nearest pyproject.toml.

No message repeats a value of `env` or `header`, as it may be a secret.
"""

import argparse
import datetime
import difflib
import os
import re
import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp_skew.cli.common import UsageError, say
from mcp_skew.cli.options import BISECT, DIFF, EXCLUSIVE, FUZZ, REPLAY, RUN, Option, Value
from mcp_skew.textfiles import read_text

_ALL_OPTIONS = (*RUN, *DIFF, *REPLAY, *BISECT, *FUZZ)
_USER_SERVERS = {"cmd", "url", "server", "project", "mcp_config"}
_ON_SDK = {"server", "project"}


def load(options: Sequence[Option], given: dict[str, Any]) -> dict[str, Any]:
    """The settings for a command's options, by `dest`, less those that the `given` flags override."""
    files = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    if not (file := next(filter(os.path.isfile, files), None)):
        return {}
    by_key, values = _by_key(options), {}
    for key, value in _table(file).items():
        try:
            _check_key(key)
            if option := by_key.get(key):
                listed = value if option.many and isinstance(value, list) else [value]
                converted = [_convert(one, option.value, file.parent) for one in listed]
                values[key] = converted if option.many else converted[0]
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise UsageError(f"{file}: {key} in [tool.mcp-skew]: {error}") from None
    if len(exclusive := [key for key in values if by_key[key] in EXCLUSIVE]) > 1:
        raise UsageError(f"{file}: [tool.mcp-skew] may set only one of {' and '.join(exclusive)}")
    overridden = _overridden_by_targets(given, values)
    if any(option.dest in given for option in EXCLUSIVE):
        overridden.update(exclusive)
    used = [key for key in values if by_key[key].dest not in given and key not in overridden]
    if used:
        say(f"Settings from {os.path.relpath(file)}: {', '.join(used)}", stderr=True)
    return {by_key[key].dest: values[key] for key in used}


def _table(file: Path) -> dict[str, Any]:
    # A file that does not mention mcp-skew is not parsed, so that its errors do not stop a run.
    if not re.search("mcp[-_]skew", read_text(file, errors="replace")):
        return {}
    try:
        tools = tomllib.loads(read_text(file)).get("tool", {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None
    if not isinstance(tools, dict) or not isinstance(table := tools.get("mcp-skew", {}), dict):
        raise UsageError(f"{file}: tool.mcp-skew must be a table")
    if "mcp_skew" in tools:
        raise UsageError(f"{file}: write [tool.mcp-skew], not [tool.mcp_skew]")
    return table


def _by_key(options: Sequence[Option]) -> dict[str, Option]:
    settings = (option for option in options if option.is_setting)
    return {"targets" if one.value.kind == "target" else one.name.lstrip("-"): one for one in settings}


def _check_key(key: str) -> None:
    if key in (known := sorted(_by_key(_ALL_OPTIONS))):
        return
    if any(option.name == f"--{key}" and not option.is_setting for option in _ALL_OPTIONS):
        raise ValueError(f"this can be given only on the command line, as --{key}")
    if close := difflib.get_close_matches(key.lower(), known, n=1):
        raise ValueError(f"unknown key; did you mean {close[0]}?")
    raise ValueError(f"unknown key; known: {', '.join(known)}")


def _convert(setting: Any, expected: Value, folder: Path) -> Any:
    if expected.kind == "switch":
        if not isinstance(setting, bool):
            raise ValueError("must be true or false, without quotes")
        return setting
    if expected.kind == "number":
        if type(setting) not in (int, float):
            raise ValueError("must be a number, without quotes")
        return expected.parse(str(setting))
    # To TOML, a revision without quotes is a date.
    if expected.kind == "revision" and isinstance(setting, datetime.date):
        return setting.isoformat()
    if expected.kind == "table" and isinstance(setting, dict):
        return setting
    if not isinstance(setting, str):
        raise ValueError("must be a string")
    if not setting or "\0" in setting:
        raise ValueError("must not be empty, or hold a NUL")
    if expected.choices and setting not in expected.choices:
        raise ValueError(f"must be one of {', '.join(expected.choices)}, not {setting!r}")
    if expected.kind == "command":
        return _rebase_command(setting, folder)
    looks_like_path = re.search(r"^[.~]|/", setting) and not re.match(r"git\+|[a-z]+:", setting)
    if expected.kind == "target" and looks_like_path:
        return os.path.join(".", _rebase(setting, folder))
    return expected.parse(_rebase(setting, folder) if expected.kind in ("path", "table") else setting)


def _rebase(text: str, folder: Path) -> str:
    """A path that is relative to `folder`, made relative to the current folder."""
    text = os.path.expanduser(text)
    return text if os.path.isabs(text) else os.path.relpath(folder / text)


def _rebase_command(text: str, folder: Path) -> str:
    """Rebase each word of the command that names a file in `folder`."""
    if folder == Path.cwd():
        return text
    words = shlex.split(text)
    for index, word in enumerate(words):
        if os.path.exists(folder / word) if "/" in word else index and os.path.isfile(folder / word):
            words[index] = os.path.join(".", _rebase(word, folder))
    return text if words == shlex.split(text) else shlex.join(words)


def _overridden_by_targets(given: dict[str, Any], values: dict[str, Any]) -> set[str]:
    """The keys to ignore because the command line names its own targets."""
    sdks, servers = given.keys() & {"targets", "target", "range"}, given.keys() & _USER_SERVERS
    is_other_server = bool(values.get("mcp-server")) and not {*given.get("mcp_server", ())} <= {
        *values["mcp-server"]
    }
    if not sdks and not servers:
        return {"allow-tool", "env", "examples"} if is_other_server else set()

    def names(key: str, value: Any) -> set[str]:
        return {os.path.realpath(value)} if isinstance(value, str) else set(value or ())

    # Secrets and permission to call tools are meant for the configured servers, and go to no others.
    configured = {
        key for key in servers if names(key, given[key]) <= names(key, values.get(key.replace("_", "-")))
    }
    configured -= {"mcp_config"} if is_other_server else set()
    started = servers - {"url"}
    still_applies = {
        "requirements": "server" in configured,
        "entry": "project" in configured,
        "mcp-server": "mcp_config" in configured,
        "examples": servers and servers == configured,
        "env": started and started <= configured,
        "header": "url" in configured,
        "allow-tool": servers and servers == configured,
        "rate": servers,
        "latest-deps": sdks or servers & _ON_SDK,
        "transport": not servers or configured & _ON_SDK,
        "mode": not servers or configured & _ON_SDK,
        # With an SDK alone, nothing would be left to fail the run.
        "owner": servers,
    }
    servers_keys = (key.replace("_", "-") for key in _USER_SERVERS)
    return {"targets", *servers_keys, *(key for key, applies in still_applies.items() if not applies)}
