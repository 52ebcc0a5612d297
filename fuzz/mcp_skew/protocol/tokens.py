"""Make up the tokens of a case, and say where each of its requests about authorization goes.

A token is a JSON Web Token, signed with the key in the reference's data. That key is public, and guards nothing.
"""

import base64
import hmac
from urllib.parse import urlencode, urlsplit

from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.case.tokens import UNREGISTERED_REDIRECT, Token
from hypothesis_mcp.jsontext import Json, encode
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.well_known import resource_metadata_urls, server_metadata_urls
from mcp_skew.reference.declaration import declaration

# 2100 and 2001, so that no verdict depends on a clock.
_LATER, _EARLIER = 4_102_444_800, 1_000_000_000
_JUNK = "made-up-by-mcp-skew"
# It is right in all else, so that a server has no other reason to refuse it.
_UNKNOWN_CLIENT = {
    "response_type": "code",
    "client_id": _JUNK,
    "redirect_uri": UNREGISTERED_REDIRECT,
    "code_challenge": "A" * 43,
    "code_challenge_method": "S256",
}


def made_up(url: str | None) -> dict[str, str]:
    """By their marks, the tokens for the reference server at a URL. With None, those that any server may be sent."""
    for_anyone: dict[str, str] = {
        Token.JUNK: _JUNK,
        Token.FORGED: _signed({"iss": "https://auth.invalid"}, "wrong"),
    }
    if url is None:
        return for_anyone
    own = declaration().authorization
    good = {
        "iss": own["issuer"],
        "aud": url,
        "sub": "a",
        "client_id": "a",
        "scope": own["scope"],
        "exp": _LATER,
    }
    changes: dict[str, Json] = {
        Token.GOOD: {},
        Token.EXPIRED: {"exp": _EARLIER},
        Token.EXPIRED_AT_ZERO: {"exp": 0},
        Token.FOREIGN: {"aud": "https://elsewhere.invalid/mcp"},
        Token.SIBLING: {"aud": f"{url.removesuffix('/')}-other"},
        Token.NARROW: {"scope": "other"},
        Token.OTHER_USERS: {"sub": "b", "client_id": "b"},
    }
    signed = {mark: _signed(good | changed, own["key"]) for mark, changed in changes.items()}
    return {**for_anyone, **signed, Token.FORGED: _signed(good, "wrong")}


def _signed(claims: Json, key: str) -> str:
    def part(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    text = f"{part(encode({'alg': 'HS256', 'typ': 'JWT'}))}.{part(encode(claims))}"
    return f"{text}.{part(hmac.digest(key.encode(), text.encode(), 'sha256'))}"


def with_good_token(url: str) -> Address:
    """The address of a reference server in the mode `auth`."""
    tokens = made_up(url)
    address = Address(url, (("Authorization", f"Bearer {tokens[Token.GOOD]}"),))
    address.tokens = tokens
    return address


def target_of(to: Destination, address: Address, named: str | None) -> str | None:
    """`named` is the metadata of the latest challenge. None where there is no such place on the server's origin."""
    url, tokens = address.url_at(), address.tokens or made_up(None)
    if to is Destination.TOKEN_IN_QUERY:
        token = tokens.get(Token.GOOD, tokens[Token.JUNK])
        return f"{address.target}{'&' if '?' in address.target else '?'}access_token={token}"
    origin = url.removesuffix(urlsplit(url).path)
    places = {
        Destination.NAMED_METADATA: named,
        Destination.PATH_METADATA: resource_metadata_urls(url)[0],
        Destination.ROOT_METADATA: resource_metadata_urls(url)[-1],
        Destination.SERVER_METADATA: server_metadata_urls(origin)[0],
        Destination.DEFAULT_AUTHORIZE: f"{origin}/authorize",
        Destination.UNKNOWN_CLIENT: f"{origin}/authorize?{urlencode(_UNKNOWN_CLIENT)}",
    }
    return (place := places.get(to)) and address.within_origin(address.target, place, None)
