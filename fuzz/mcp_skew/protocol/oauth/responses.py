"""The kinds of response that the mock gives."""

from typing import Final

from hypothesis_mcp.case.headers import JSON
from hypothesis_mcp.jsontext import Json, encode
from mcp_skew.model.web import Objection, WebResponse

PAGE: Final = WebResponse(200, (("content-type", "text/html"),), b"<p>Welcome")
FAILURE: Final = WebResponse(500, (("content-type", "text/plain"),), b"Try again later")


def as_json(value: Json, status: int = 200) -> WebResponse:
    return WebResponse(status, (("content-type", JSON),), encode(value))


class Refused(Exception):
    """An OAuth error. Its description is an Objection if the client is at fault."""

    def __init__(self, error: str, description: Objection | str) -> None:
        status = 401 if error == "invalid_client" else 400
        self.response = as_json({"error": error, "error_description": description}, status)
