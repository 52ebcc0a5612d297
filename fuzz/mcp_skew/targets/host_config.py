"""Read the servers in a host's file: VS Code's and Cursor's `mcp.json`, `.mcp.json`, `claude_desktop_config.json`.

No message here repeats a value from the file, as any of them may be a secret.
"""

import io
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import dotenv
import jsonyx
from jsonyx.allow import COMMENTS, TRAILING_COMMA

from mcp_skew.targets import addresses
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.launch import Pairs
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.textfiles import UnreadableFile, read_text

_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
# A file in one of these folders is about the folder above.
_HOST_FOLDERS = (".vscode", ".cursor")
_HTTP = ("http", "streamable-http", "streamablehttp", "streamable_http")


@dataclass
class Configured:
    servers: list[PreparedTarget] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)
    """On the servers that are turned off."""
    problems: list[str] = field(default_factory=list)
    """On those that cannot be tested."""


def read(file: str, names: Sequence[str], env: Pairs = (), rate: float | None = None) -> Configured:
    """The named servers, or all. `env` is given to each command, and fills in the file's variables."""
    document, entries = _load(file)
    if unknown := [name for name in names if name not in entries]:
        raise TargetError(f"{file} has no server {unknown[0]!r}; it has {', '.join(entries)}")
    found = Configured()
    for name in dict.fromkeys(names or entries):
        if not names and isinstance(entries[name], dict) and entries[name].get("disabled") is True:
            found.notes.append(f"{name} is not tested, as {file} turns it off")
            continue
        try:
            server = _Entry(Path(file), document, dict(env), found.secrets).server(entries[name], rate)
        except (TargetError, UnreadableFile) as error:
            found.problems.append(f"{name} in {file} cannot be tested: {error}")
            continue
        assert server.origin is not None
        origin = replace(server.origin, config=(file, name), needs=tuple(dict(env)))
        found.servers.append(replace(server, name=name, origin=origin))
    return found


def _load(file: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The object that holds the table of servers, and that table."""
    try:
        document = jsonyx.loads(read_text(file), allow=COMMENTS | TRAILING_COMMA)
    except jsonyx.JSONSyntaxError as error:
        raise TargetError(f"{file}, line {error.lineno}, is not JSON: {error.msg}") from None
    except RecursionError:
        raise TargetError(f"{file} is nested too deeply") from None
    # VS Code's settings.json has the same under "mcp".
    for holder in (document, document.get("mcp")) if isinstance(document, dict) else ():
        tables = [holder.get(key) for key in ("servers", "mcpServers")] if isinstance(holder, dict) else []
        if entries := {
            name: one for table in tables if isinstance(table, dict) for name, one in table.items()
        }:
            return dict(holder or {}), entries
    raise TargetError(f'{file} lists no server under "mcpServers" or "servers"')


class _Entry:
    def __init__(
        self, file: Path, document: Mapping[str, Any], env: dict[str, str], secrets: list[str]
    ) -> None:
        folder = file.absolute().parent
        self._workspace = folder.parent if folder.name in _HOST_FOLDERS else folder
        self._env, self._secrets = env, secrets
        inputs = found if isinstance(found := document.get("inputs"), list) else []
        self._defaults = {str(one.get("id")): one.get("default") for one in inputs if isinstance(one, dict)}

    def server(self, entry: Any, rate: float | None) -> PreparedTarget:
        if not isinstance(entry, dict):
            raise TargetError("it must be an object")
        kind = str(entry.get("type", "stdio" if "command" in entry else "http")).lower()
        if kind == "stdio":
            return self._command(entry, rate)
        if kind not in (*_HTTP, "sse"):
            raise TargetError('only the types "stdio", "http" and "sse" are supported')
        if "url" not in entry:
            raise TargetError('it has neither "command" nor "url"')
        headers = [
            addresses.header(f"{name}: {value}") for name, value in self._table(entry, "headers").items()
        ]
        server, hidden = addresses.from_url(self._text(entry["url"], "url"), headers, rate)
        self._secrets += hidden
        return addresses.over_sse(server) if kind == "sse" else server

    def _command(self, entry: dict[str, Any], rate: float | None) -> PreparedTarget:
        if not isinstance(arguments := entry.get("args", []), list):
            raise TargetError('"args" must be an array')
        argv = [self._text(entry.get("command"), "command"), *(self._text(one, "args") for one in arguments)]
        if not arguments and " " in argv[0] and not os.path.exists(self._workspace / argv[0]):
            command = argv[0]  # Cursor takes a whole command line here.
        else:
            command = shlex.join(argv)
        from_file = {}
        if "envFile" in entry:
            text = read_text(self._workspace / self._text(entry["envFile"], "envFile"))
            from_file = {
                name: value or "" for name, value in dotenv.dotenv_values(stream=io.StringIO(text)).items()
            }
            self._secrets += from_file.values()
        env = from_file | self._table(entry, "env") | self._env
        server, hidden = addresses.from_command(command, [*env.items()], rate)
        self._secrets += hidden
        cwd = self._workspace / os.path.expanduser(self._text(entry.get("cwd", "."), "cwd"))
        return server.with_commands(lambda own: replace(own, cwd=cwd))

    def _table(self, entry: dict[str, Any], key: str) -> dict[str, str]:
        if not isinstance(table := entry.get(key) or {}, dict):
            raise TargetError(f'"{key}" must be an object')
        values = {name: self._text(value, key) for name, value in table.items() if value is not None}
        self._secrets += values.values()
        return values

    def _text(self, value: Any, key: str) -> str:
        if isinstance(value, dict | list) or value is None:
            raise TargetError(f'"{key}" must hold text')
        text = value if isinstance(value, str) else jsonyx.dumps(value, end="")
        if "\0" in text:
            raise TargetError(f'"{key}" holds a NUL character')
        return _VARIABLE.sub(lambda found: self._variable(found[1]), text)

    def _variable(self, written: str) -> str:
        places = {"workspaceFolder": self._workspace, "workspaceFolderBasename": self._workspace.name}
        places |= {
            "userHome": Path.home(),
            "pathSeparator": os.sep,
            "/": os.sep,
            "CLAUDE_PROJECT_DIR": self._workspace,
        }
        if written in places:
            return str(places[written])
        name, has_default, default = written.removeprefix("env:").partition(":-")
        if written.startswith("input:"):
            name = written.removeprefix("input:")
            value = self._env.get(name, self._defaults.get(name))
        else:
            value = (os.environ | self._env).get(name) or (default if has_default else None)
        if value is None:
            raise TargetError(f"it needs a value for ${{{written}}}; give one with --env {name}=VALUE")
        # A path is no secret, and hiding the home folder would spoil every message that names a file.
        self._secrets += [str(value)] * (not os.path.isabs(str(value)))
        return str(value)
