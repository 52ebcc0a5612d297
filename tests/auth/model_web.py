"""HTTP for the model OAuth client: one request on each connection, and a reader of challenges."""

import json
import re
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit


class Failed(Exception):
    """The client gives up on a call."""


@dataclass
class Response:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        """The body if it is a JSON object, and else an empty one."""
        try:
            return found if isinstance(found := json.loads(self.body), dict) else {}
        except ValueError:
            return {}


async def fetch(host, method, url, headers=None, body="", *, is_stamped=True):
    """`host.stamp` has the headers that the caller's own HTTP client adds."""
    headers = (headers or {}) | (host.stamp if is_stamped else {})
    parts, socket = urlsplit(url), host.connect()
    own = {"Host": parts.netloc, "Content-Length": len(body.encode())} | headers
    head = "".join(f"{name}: {value}\r\n" for name, value in own.items())
    target = (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
    socket.write(f"{method} {target} HTTP/1.1\r\n{head}\r\n{body}".encode())
    status, received = int((await socket.readline()).split()[1]), {}
    while line := (await socket.readline()).strip():
        name, _, value = line.decode().partition(": ")
        received[name] = f"{received[name]}, {value}" if name in received else value
    if status == 307:
        return await fetch(host, method, urljoin(url, received["location"]), headers, body)
    return Response(status, received, await socket.read() if "content-length" in received else b"")


def read_challenge(header, fault):
    if fault == "searches_challenges":
        return {
            name: found[1]
            for name in ("error", "scope", "resource_metadata")
            if (found := re.search(f'{name}="?([^",]*)', header))
        }
    value = r'"[^"]*"' if fault == "wants_quotes" else r'"[^"]*"|[^\s,]+'
    equals = "=" if fault == "wants_no_spaces" else r"\s*=\s*"
    pairs = re.findall(rf"(\w+){equals}({value})", header)
    return {name if fault == "wants_small_letters" else name.lower(): own.strip('"') for name, own in pairs}
