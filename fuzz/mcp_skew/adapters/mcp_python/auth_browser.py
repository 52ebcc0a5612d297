"""A user who agrees at once. The harness's redirect is read, and not followed."""

import http.client
from urllib.parse import urlsplit

import anyio.to_thread


async def visit(url: str) -> str:
    """Where the authorization server sends the user back to. Empty if it does not."""
    return await anyio.to_thread.run_sync(_redirect_of, url)


def _redirect_of(url: str) -> str:
    parts = urlsplit(url)
    if parts.hostname != "127.0.0.1":
        raise PermissionError("the authorization URL is not the harness's")
    connection = http.client.HTTPConnection(parts.netloc)
    try:
        connection.request("GET", f"{parts.path}?{parts.query}")
        return connection.getresponse().headers.get("location", "")
    finally:
        connection.close()
