"""Defaults for flags, from `[tool.mcp-skew]` in the nearest pyproject.toml.

The keys are read off the parsers, so a new flag or command needs nothing here.
No message repeats a value of `env` or `header`, as it may be a secret.
"""

import argparse
import datetime
import difflib
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcp_skew.cli.common import UsageError
from mcp_skew.report.text import inert
from mcp_skew.textfiles import read_text

# As settings, these would make every run pass.
_ONLY_FLAGS = ("update-baseline", "record", "help", "no-settings")
_OWN = ("cmd", "url", "server")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-settings", action="store_true", help="ignore [tool.mcp-skew] in pyproject.toml")


def apply(
    arguments: argparse.Namespace, typed: set[str], commands: Mapping[str, argparse.ArgumentParser]
) -> None:
    """Fill in `arguments`. `typed` holds the destinations that the command line gave."""
    if getattr(arguments, "no_settings", True) or not (file := _nearest()):
        return
    table, parser = _table(file), commands[arguments.command]
    known = {
        key
        for one in commands.values()
        if "--no-settings" in one._option_string_actions
        for key in _keys(one)
    }
    actions, values = _keys(parser), {}
    for key, value in table.items():
        try:
            if key not in known:
                raise ValueError(_unknown(key, known))
            if key in actions:
                values[key] = _converted(key, value, actions[key], file.parent)
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise UsageError(f"{file}: {key} in [tool.mcp-skew]: {error}") from None
    for group in parser._mutually_exclusive_groups:
        rivals = [key for key in values if actions[key] in group._group_actions]
        if len(rivals) > 1:
            raise UsageError(f"{file}: [tool.mcp-skew] may set only one of {' and '.join(rivals)}")
        if any(action.dest in typed for action in group._group_actions):
            values = {key: value for key, value in values.items() if key not in rivals}
    displaced = _displaced(arguments, typed, values)
    used = [key for key in values if actions[key].dest not in typed and key not in displaced]
    for key in used:
        setattr(arguments, actions[key].dest, values[key])
    if used:
        print(inert(f"Settings from {os.path.relpath(file)}: {', '.join(used)}"), file=sys.stderr)


def _nearest() -> Path | None:
    files = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    return next((file for file in files if os.path.isfile(file)), None)


def _table(file: Path) -> dict[str, Any]:
    # A file that says nothing to us is not ours to find fault with.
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


def _keys(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    keys = {
        "targets" if action.dest == "target" else max(action.option_strings or [action.dest], key=len): action
        for action in parser._actions
        if action.option_strings or action.dest in ("targets", "paths")
    }
    return {key.lstrip("-"): action for key, action in keys.items() if key.lstrip("-") not in _ONLY_FLAGS}


def _unknown(key: str, known: set[str]) -> str:
    if key in _ONLY_FLAGS:
        return f"this can be given only on the command line, as --{key}"
    close = difflib.get_close_matches(key.lower(), known, n=1)
    return (
        f"unknown key; did you mean {close[0]}?"
        if close
        else f"unknown key; known: {', '.join(sorted(known))}"
    )


def _converted(key: str, value: Any, action: argparse.Action, folder: Path) -> Any:
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise ValueError("must be true or false, without quotes")
        return value
    if action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction):
        return [_one(key, one, action, folder) for one in (value if isinstance(value, list) else [value])]
    return _one(key, value, action, folder)


def _one(key: str, value: Any, action: argparse.Action, folder: Path) -> Any:
    # To TOML, a revision without quotes is a date.
    value = value.isoformat() if key == "revision" and isinstance(value, datetime.date) else value
    numeric = action.metavar in ("N", "SECONDS")
    if type(value) not in ((int, float) if numeric else (str,)):
        raise ValueError("must be a number, without quotes" if numeric else "must be a string")
    if not (text := str(value)) or "\0" in text:
        raise ValueError("must not be empty, or hold a NUL")
    if key == "cmd":
        text = _command(text, folder)
    elif action.metavar in ("FILE", "DIR", "PATH"):
        text = _rebased(text, folder)
    elif key == "targets" and not re.match(r"git\+|[a-z]+:", text) and re.search(r"^[.~]|/", text):
        text = os.path.join(".", _rebased(text, folder))
    if action.type is int and isinstance(value, float):
        raise ValueError("must be a whole number")
    converted = action.type(text) if callable(action.type) else text
    if action.choices is not None and converted not in action.choices:
        raise ValueError(f"must be one of {', '.join(action.choices)}, not {text!r}")
    return converted


def _rebased(text: str, folder: Path) -> str:
    text = os.path.expanduser(text)
    return text if os.path.isabs(text) else os.path.relpath(folder / text)


def _command(text: str, folder: Path) -> str:
    """The command, with each word that names a file beside pyproject.toml still naming it from here."""
    if folder == Path.cwd():
        return text
    words = shlex.split(text)
    for index, word in enumerate(words):
        if os.path.exists(folder / word) if "/" in word else index and os.path.isfile(folder / word):
            words[index] = os.path.join(".", _rebased(word, folder))
    return text if words == shlex.split(text) else shlex.join(words)


def _displaced(arguments: argparse.Namespace, typed: set[str], values: dict[str, Any]) -> set[str]:
    """The settings that give way to targets named on the command line."""
    sdks = bool(typed & {"targets", "target", "range"})
    if not sdks and typed.isdisjoint(_OWN):
        return set()

    def names(key: str, given: Any) -> set[str]:
        return {os.path.realpath(given)} if key == "server" and given else set(given or ())

    own = {key for key in _OWN if key in typed}
    # Secrets and leave to call tools were meant for the configured servers, and go to no other.
    same = {key for key in own if names(key, getattr(arguments, key)) <= names(key, values.get(key))}
    started = own - {"url"}
    stays = {
        "requirements": "server" in same,
        "env": started and started <= same,
        "header": "url" in same,
        "allow-tool": own and own == same,
        "rate": own,
        "latest-deps": sdks or "server" in own,
        "transport": not own,
    }
    return {"targets", *_OWN, *(key for key, kept in stays.items() if not kept)}
