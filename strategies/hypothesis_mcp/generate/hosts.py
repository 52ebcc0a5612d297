"""Values of Host and Origin around the edges of a server's lists of those that it allows.

They are only for a server that is reached directly. Behind a proxy, another Host could lead to another server.
"""

from collections.abc import Iterator
from dataclasses import replace

from hypothesis_mcp.case import Case, Http
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.streams import over_http

_LOCAL = ("localhost", "localhost:1", "LOCALHOST:1", "localhost:", "localhost:a", "127.0.0.1:1", "[::1]:1")
_FOREIGN = (
    "elsewhere.invalid",
    "localhost.invalid:1",
    "localhost:1.invalid",
    "localhost:1@elsewhere.invalid",
)
_SCHEMES = ("https://localhost:1", "app://localhost", "app://elsewhere.invalid")


def sweep_hosts(s: Scenes) -> Iterator[Case]:
    hosts = (*_LOCAL, *_FOREIGN, "")
    origins = (*(f"http://{host}" for host in (*_LOCAL, *_FOREIGN[2:])), *_SCHEMES)
    for name, values in (("Host", hosts), ("Origin", origins)):
        for value in values:
            step = replace(s.harmless(), http=Http(headers=((name, value),)))
            yield replace(over_http(s, step), label=f"an odd {name}")
