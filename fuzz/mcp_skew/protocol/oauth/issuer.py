"""A mock authorization server. It is strict with clients, and departs from OAuth only as its habits say."""

import base64
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final
from urllib.parse import urlencode

from hypothesis_mcp.case.auth_habits import Habit
from hypothesis_mcp.jsontext import Json
from mcp_skew.model.web import FORM, Objection, Purpose, WebRequest, WebResponse
from mcp_skew.protocol.oauth.caller import ODD_CHARACTERS
from mcp_skew.protocol.oauth.clients import Clients
from mcp_skew.protocol.oauth.layout import FOREIGN_ORIGIN, IssuerLayout, with_other_slash
from mcp_skew.protocol.oauth.responses import FAILURE, PAGE, Refused, as_json

DENIAL: Final = "the-user-said-no"
"""The `error_description` of an authorization that is refused."""

_VERIFIER = re.compile(r"[A-Za-z0-9._~-]{43,128}")
# Every character that a bearer token may have, at a length that signed ones reach.
_ODD_TOKEN = "._~+/" + "a" * 2_000 + "=="


@dataclass(frozen=True)
class Grant:
    client: str
    scopes: tuple[str, ...]


@dataclass(frozen=True)
class _Code:
    grant: Grant
    asked: dict[str, str]


class Issuer:
    def __init__(self, new_name: Callable[[str], str], *, knows_preset: bool) -> None:
        """`new_name` makes a value of a kind that no issuer has given before."""
        self.clients, self._new_name = Clients(new_name, knows_preset=knows_preset), new_name
        self.access_tokens: dict[str, Grant] = {}
        self.refresh_tokens: dict[str, Grant] = {}
        self._replaced: set[str] = set()
        self._codes: dict[str, _Code] = {}

    def respond(self, purpose: Purpose, request: WebRequest, layout: IssuerLayout) -> WebResponse:
        try:
            _check_form(purpose, request, layout)
            if purpose is Purpose.REGISTRATION:
                return self.clients.register(request, layout)
            return (self._authorize if purpose is Purpose.AUTHORIZATION else self._token)(request, layout)
        except Refused as refusal:
            return refusal.response

    def _authorize(self, request: WebRequest, layout: IssuerLayout) -> WebResponse:
        asked, scene = request.params, layout.scene
        client = self.clients.find(asked.get("client_id"), layout)
        if not client.has_redirect(redirect := asked.get("redirect_uri", client.redirect_uris[0])):
            raise Refused("invalid_request", Objection.REDIRECT_URI)
        if asked.get("response_type") != "code":
            raise Refused("unsupported_response_type", Objection.RESPONSE_TYPE)
        if "code_challenge" not in asked:
            raise Refused("invalid_request", Objection.NO_CHALLENGE)
        answer: dict[str, str | None] = {"error": "access_denied", "error_description": DENIAL}
        if Habit.DENIED not in scene:
            code = self._new_name("code") + ODD_CHARACTERS * (Habit.ODD_CODE in scene)
            self._codes[code] = _Code(Grant(client.id, tuple(asked.get("scope", "").split())), asked)
            answer = {"code": code}
        states: dict[Habit | None, str | None] = {None: asked.get("state"), Habit.WRONG_STATE: "another"}
        answer |= {"state": states.get(scene.habit("state")), "iss": _iss(layout)}
        query = urlencode({name: value for name, value in answer.items() if value})
        return WebResponse(302, (("location", f"{redirect}{'&' if '?' in redirect else '?'}{query}"),))

    def _token(self, request: WebRequest, layout: IssuerLayout) -> WebResponse:
        asked, scene = request.params, layout.scene
        client, kind = self.clients.authenticate(request, layout), asked.get("grant_type")
        if kind == "refresh_token":
            return self._refresh(asked, client.id, layout)
        if kind not in ("authorization_code", "client_credentials"):
            raise Refused("unsupported_grant_type", Objection.GRANT_TYPE)
        is_machine = kind == "client_credentials"
        grant = (
            Grant(client.id, tuple(asked.get("scope", "").split()))
            if is_machine
            else self._redeem(asked, client.id)
        )
        match scene.habit("token"):
            case Habit.TOKEN_REFUSED:
                raise Refused("invalid_grant", "no grant is good here")
            case Habit.TOKEN_ERROR_200:
                return as_json({"error": "invalid_grant"})
            case Habit.TOKEN_500 | Habit.TOKEN_PAGE:
                return FAILURE if Habit.TOKEN_500 in scene else PAGE
            case Habit.FEWER_SCOPES if len(grant.scopes) > 1:
                grant = Grant(client.id, grant.scopes[1:])
            case Habit.MORE_SCOPES:
                grant = Grant(client.id, (*grant.scopes, "profile"))
        self._codes.pop(asked.get("code", ""), None)
        lasts = not (
            is_machine or scene.has_any(Habit.NO_REFRESH_TOKEN, Habit.NO_REFRESH_GRANT, Habit.LEAN_TOKEN)
        )
        return self._issue(grant, layout, with_refresh_token=lasts)

    def _redeem(self, asked: dict[str, str], client: str) -> Grant:
        code = self._codes.get(asked.get("code", ""))
        if code is None or code.grant.client != client:
            raise Refused("invalid_grant", Objection.CODE)
        if asked.get("redirect_uri") not in (None, code.asked.get("redirect_uri")):
            raise Refused("invalid_grant", Objection.REDIRECT_URI)
        challenge = verifier = asked.get("code_verifier", "")
        if code.asked.get("code_challenge_method") == "S256":
            challenge = (
                base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
            )
        if not _VERIFIER.fullmatch(verifier) or challenge != code.asked["code_challenge"]:
            raise Refused("invalid_grant", Objection.VERIFIER)
        return code.grant

    def _refresh(self, asked: dict[str, str], client: str, layout: IssuerLayout) -> WebResponse:
        token, habit = asked.get("refresh_token", ""), layout.scene.habit("refresh")
        if token in self._replaced:
            raise Refused("invalid_grant", Objection.OLD_REFRESH_TOKEN)
        grant = self.refresh_tokens.get(token)
        if grant is None or grant.client != client or habit is Habit.REFRESH_REFUSED:
            raise Refused("invalid_grant", "this refresh token is no longer good")
        if not {*asked.get("scope", "").split()} <= {*grant.scopes}:
            raise Refused("invalid_scope", Objection.WIDER_SCOPE)
        if habit is Habit.REFRESH_500:
            return FAILURE
        if rotates := habit is not Habit.LASTING_REFRESH_TOKEN:
            self._replaced.add(token)
        return self._issue(grant, layout, with_refresh_token=rotates)

    def _issue(self, grant: Grant, layout: IssuerLayout, *, with_refresh_token: bool) -> WebResponse:
        habit = layout.scene.habit("token")
        odd = _ODD_TOKEN * (habit is Habit.ODD_TOKEN)
        body: Json = {"access_token": self._new_name("access") + odd}
        body["token_type"] = "bearer" if habit is Habit.LOWER_BEARER else "Bearer"
        self.access_tokens[body["access_token"]] = grant
        if habit is not Habit.LEAN_TOKEN:
            seconds = 1 if Habit.SHORT_LIVED in layout.scene else 3600
            body["expires_in"] = str(seconds) if habit is Habit.TEXT_EXPIRY else seconds
            body |= {"scope": " ".join(grant.scopes)} if grant.scopes else {}
        if with_refresh_token:
            body["refresh_token"] = self._new_name("refresh") + odd
            self.refresh_tokens[body["refresh_token"]] = grant
        if habit is Habit.RICH_TOKEN:
            body |= {"refresh_token_expires_in": 86_400, "x-more": {"a": [1]}}
        return as_json(dict.fromkeys(("scope", "id_token")) | body if habit is Habit.NULL_TOKEN else body)


def _check_form(purpose: Purpose, request: WebRequest, layout: IssuerLayout) -> None:
    is_token, names = purpose is Purpose.TOKEN, [name for name, _ in request.pairs if name != "resource"]
    flaws = {
        Objection.VERB: request.method != ("GET" if purpose is Purpose.AUTHORIZATION else "POST"),
        Objection.LOST_QUERY: "?" in layout.endpoint(purpose) and ("tenant", "a") not in request.query,
        Objection.MEDIA_TYPE: is_token and not (request.header("content-type") or "").startswith(FORM),
        Objection.REPEATED: purpose is not Purpose.REGISTRATION and len({*names}) < len(names),
    }
    if objection := next((one for one, is_so in flaws.items() if is_so), None):
        raise Refused("invalid_request", objection)


def _iss(layout: IssuerLayout) -> str | None:
    own = layout.issuer
    values: dict[Habit | None, str] = {
        Habit.ISS: own,
        Habit.UNADVERTISED_ISS: own,
        Habit.WRONG_ISS: FOREIGN_ORIGIN,
        Habit.WRONG_UNADVERTISED_ISS: FOREIGN_ORIGIN,
        Habit.SLASHED_ISS: with_other_slash(own),
        Habit.UPPER_ISS: own.replace("http", "HTTP", 1),
    }
    return values.get(layout.scene.habit("iss"))
