"""The mock against Authlib, which shares no code or reading of the standards with it."""

from dataclasses import dataclass
from itertools import product
from urllib.parse import urlencode

import pytest
from authlib.oauth2 import OAuth2Client, OAuth2Error, rfc7591, rfc8414, rfc9207, rfc9728
from authlib.oauth2.auth import TokenAuth
from authlib.oauth2.rfc6749.errors import MismatchingStateException

from hypothesis_mcp.case.auth_habits import Habit, Standing
from hypothesis_mcp.case.auth_steps import Event, Scene
from hypothesis_mcp.jsontext import encode
from hypothesis_mcp.spec.revisions import V2026_07_28
from mcp_skew.model.web import Objection, WebRequest, WebResponse
from mcp_skew.protocol.oauth.layout import METHODS, IssuerLayout, ResourceLayout
from mcp_skew.protocol.oauth.mock import Mock

REDIRECT = "http://localhost:3000/callback"
VERIFIER = "v" * 43
# These are about the MCP server's own answers, or leave no metadata or no way to register.
_BESIDE_THE_POINT = (Habit.UNGUARDED, Habit.LATE_GUARD, Habit.NO_SERVER_METADATA)
PASSABLE = [
    habit
    for habit in Habit
    if Scene(frozenset([habit])).standing(V2026_07_28) <= Standing.UNUSUAL and habit not in _BESIDE_THE_POINT
]


@pytest.fixture(autouse=True)
def _plain_http(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")


@dataclass
class Reply:
    """As much of a response of `requests` as Authlib reads."""

    response: WebResponse

    @property
    def status_code(self):
        return self.response.status

    def json(self):
        return self.response.json


class Flow:
    """Authlib's client on the mock. This object is its HTTP session, and the user's browser."""

    def __init__(self, *habits, method="client_secret_basic"):
        self.mock = Mock(Scene(frozenset(habits)), V2026_07_28)
        self.resource = self.send("GET", ResourceLayout(self.mock.scene).metadata_url).json
        self.issuer = self.resource["authorization_servers"][0]
        self.server = self.send("GET", IssuerLayout(self.mock.scene, self.issuer).metadata_url).json
        grants = ["authorization_code", "refresh_token"]
        asked = encode(
            {"redirect_uris": [REDIRECT], "grant_types": grants, "token_endpoint_auth_method": method}
        )
        kind = {"content-type": "application/json"}
        self.given = given = self.send("POST", self.server["registration_endpoint"], kind, asked).json
        self.client = OAuth2Client(
            self,
            given["client_id"],
            given.get("client_secret"),
            given["token_endpoint_auth_method"],
            scope="read",
            redirect_uri=REDIRECT,
            code_challenge_method="S256",
        )

    def send(self, method, url, headers=None, body=b""):
        own = tuple((name.lower(), value) for name, value in (headers or {}).items())
        return self.mock.respond(WebRequest(method, url, own, body)).response

    def post(self, url, data, headers, auth):
        url, headers, body = auth.prepare("POST", url, dict(headers), urlencode(data))
        return Reply(self.send("POST", url, headers, body.encode()))

    def consent(self):
        endpoint = self.server["authorization_endpoint"]
        url, self.state = self.client.create_authorization_url(endpoint, code_verifier=VERIFIER)
        return self.send("GET", url).header("location")

    def redeem(self, location, verifier=VERIFIER):
        given = {"authorization_response": location, "state": self.state, "code_verifier": verifier}
        return self.client.fetch_token(self.server["token_endpoint"], **given)

    def refresh(self, token):
        return self.client.refresh_token(self.server["token_endpoint"], token)

    def is_let_in(self):
        _, headers, _ = TokenAuth(self.client.token).prepare(self.mock.url, {}, "")
        url = self.mock.url + "/" * (Habit.NO_PATH in self.mock.scene)
        return self.send("POST", url, headers).status == 202


@pytest.mark.parametrize("habit", PASSABLE)
def test_authlib_finds_the_documents_of_each_lawful_server_valid_and_gets_a_token(habit):
    flow = Flow(habit)
    rfc9728.ProtectedResourceMetadata(flow.resource).validate()
    rfc8414.AuthorizationServerMetadata(flow.server).validate()
    rfc9207.AuthorizationServerMetadata(flow.server).validate_authorization_response_iss_parameter_supported()
    rfc7591.ClientMetadataClaims(flow.given, {}).validate()
    assert flow.server["issuer"] == flow.issuer
    flow.redeem(flow.consent())
    assert flow.is_let_in()


# RFC 8414, section 3.1, takes the last slash off an issuer's path, and Authlib keeps it.
@pytest.mark.parametrize(
    "habit",
    [one for one in Habit if one.group in ("path", "issuer") and one is not Habit.ISSUER_SLASHED_PATH],
)
def test_the_metadata_is_where_authlib_looks_for_it(habit):
    flow = Flow(habit)
    assert flow.send("GET", rfc9728.get_well_known_url(flow.mock.url, external=True)).json == flow.resource
    assert flow.send("GET", rfc8414.get_well_known_url(flow.issuer, external=True)).json == flow.server


@pytest.mark.parametrize(
    ("method", "habits"), list(product(METHODS, [(), (Habit.ODD_SECRETS, Habit.ODD_TOKEN)]))
)
def test_authlib_refreshes_with_each_way_to_authenticate(method, habits):
    flow = Flow(*habits, method=method)
    first = flow.redeem(flow.consent())["refresh_token"]
    flow.mock.undergo(Event.EXPIRY)
    assert not flow.is_let_in()
    flow.refresh(first)
    assert flow.is_let_in()
    with pytest.raises(OAuth2Error, match=Objection.OLD_REFRESH_TOKEN):
        flow.refresh(first)


def test_a_code_needs_its_verifier_and_is_good_once():
    flow = Flow()
    location = flow.consent()
    with pytest.raises(OAuth2Error, match=Objection.VERIFIER):
        flow.redeem(location, "w" * 43)
    flow.redeem(location)
    with pytest.raises(OAuth2Error, match=Objection.CODE):
        flow.redeem(location)


@pytest.mark.parametrize(
    ("habit", "error"),
    [
        (Habit.WRONG_STATE, MismatchingStateException),
        (Habit.NO_STATE, MismatchingStateException),
        (Habit.TOKEN_REFUSED, OAuth2Error),
        (Habit.TOKEN_ERROR_200, OAuth2Error),
    ],
)
def test_authlib_too_gives_up_on_a_hopeless_server(habit, error):
    flow = Flow(habit)
    with pytest.raises(error):
        flow.redeem(flow.consent())
