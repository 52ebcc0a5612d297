"""Read the harness's made-up tokens. Only the signature is checked here, so that all else is left to the SDK."""

import base64
import hmac
import json
from typing import Any

from declared import Part

AUTHORIZATION = Part.read("authorization")


def claims_of(token: str) -> dict[str, Any] | None:
    """None unless it is a JSON Web Token that was signed with the reference's key."""
    signed, _, signature = token.rpartition(".")
    digest = hmac.digest(AUTHORIZATION.value["key"].encode(), signed.encode(errors="replace"), "sha256")
    if base64.urlsafe_b64encode(digest).decode().rstrip("=") != signature:
        return None
    claims: dict[str, Any] = json.loads(base64.urlsafe_b64decode(signed.partition(".")[2] + "=="))
    return claims
