"""How the model OAuth client registers and gets its tokens."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote_plus, urlencode, urlsplit

from auth.model_discovery import discover, origin_of
from auth.model_web import Failed, fetch


@dataclass
class Store:
    """What outlasts a restart."""

    issuer: str = ""
    client: dict = field(default_factory=dict)
    tokens: dict = field(default_factory=dict)
    scopes: list = field(default_factory=list)
    flows: int = 0


class Authorizer:
    def __init__(self, host, fault, url, told, store):
        self.host, self.fault, self.url, self.told, self.store = host, fault, url, told, store
        self.redirect = told["metadata"]["redirect_uris"][0]
        moved = {"redirects_in_the_clear": "http://client.invalid/", "redirects_to_ipv6": "http://[::1]:1/"}
        self.redirect = moved.get(fault, self.redirect)
        self.found = self.wanted = None

    async def authorize(self, challenge, *, steps_up=False):
        fault, store = self.fault, self.store
        self.found = found = await discover(self.host, fault, self.url, challenge)
        if store.issuer != found.issuer:
            store.client = store.client if fault == "keeps_its_registration" else {}
            store.tokens = store.tokens if fault == "refreshes_anywhere" else {}
        if steps_up and fault.startswith("registers_for_"):
            store.client, self.wanted = {}, challenge["scope"]
        store.issuer = found.issuer
        store.client = store.client or await self.identity()
        may_refresh = fault != "never_refreshes" and (not steps_up or fault == "refreshes_for_scopes")
        if may_refresh and "refresh_token" in store.tokens and await self.refresh():
            return
        store.client = store.client or await self.identity()
        earlier = store.scopes if steps_up and fault != "forgets_its_scopes" else []
        store.scopes = [*dict.fromkeys([*earlier, *self.scopes(challenge)])]
        is_machine = "client_credentials" in self.told["metadata"]["grant_types"]
        grant = {"grant_type": "client_credentials", "scope": " ".join(store.scopes)}
        response = await self.token(grant if is_machine else await self.code())
        if self.fault == "dies_of_a_page":
            json.loads(response.body)
        if "access_token" not in response.json:
            raise Failed("no token")
        if response.json["token_type"] != "Bearer" and fault == "wants_a_capital":
            raise Failed("no bearer token")
        store.tokens = response.json
        await self.host.until(lambda: fault != "hangs_with_its_token")
        if fault == "renews_early" and store.tokens["expires_in"] < 10 and not await self.refresh():
            raise Failed("its token is about to expire")

    def scopes(self, challenge):
        offered = self.found.server.get("scopes_supported") or []
        named = challenge.get("scope", "").split() if self.fault != "ignores_the_scope" else []
        own = named or self.found.resource.get("scopes_supported") or []
        if self.fault == "asks_for_every_scope":
            return [*own, *offered]
        return own + ["offline_access"] * (self.fault == "goes_offline" and "offline_access" in offered)

    async def identity(self):
        told, server = self.told, self.found.server
        if "preset" in told and self.fault != "always_registers":
            if told["preset"]["issuer"] != self.found.issuer:
                raise Failed("its credentials are for another issuer")
            return told["preset"]
        has_documents = server.get("client_id_metadata_document_supported")
        if "document" in told and has_documents and self.fault != "always_registers":
            is_cut = self.fault == "cuts_its_document"
            return {"client_id": origin_of(told["document"]) if is_cut else told["document"]}
        if "registration_endpoint" not in server or self.fault == "never_registers":
            raise Failed("no way to register")
        asked = told["metadata"] | {"redirect_uris": [self.redirect], "application_type": "native"}
        asked |= {
            "renames_itself": {"client_name": "sdk"},
            "registers_for_new_scopes": {"scope": self.wanted} if self.wanted else {},
            "adds_members": {"software_id": "sdk"},
            "says_it_is_on_the_web": {"application_type": "web"},
        }.get(self.fault, {})
        if self.fault == "names_no_type":
            del asked["application_type"]
        kind = {"Content-Type": "application/json"}
        given = (
            await fetch(self.host, "POST", server["registration_endpoint"], kind, json.dumps(asked))
        ).json
        if "client_id" not in given:
            said = {"hides_refusals": "", "gives_only_the_code": given.get("error")}
            raise Failed(f"not registered: {said.get(self.fault, given.get('error_description'))}")
        return given

    def resource(self):
        own = self.found.resource.get("resource", self.url)
        others = {"names_the_origin": origin_of(own), "names_its_issuer": self.found.issuer}
        return (others | {"drops_the_query": own.partition("?")[0]}).get(self.fault, own)

    async def code(self):
        """Send the user off, and give the parameters that redeem what comes back."""
        fault, server = self.fault, self.found.server
        self.store.flows += 1
        state, verifier = (
            f"state{self.store.flows}",
            "v" * 43 + "v" * self.store.flows * (fault != "has_one_verifier"),
        )
        digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        is_plain = (
            fault == "takes_the_first_method" and server["code_challenge_methods_supported"][0] == "plain"
        )
        asked = {
            "response_type": "code",
            "client_id": self.store.client["client_id"],
            "redirect_uri": self.redirect,
            "state": fault != "sends_no_state" and state,
            "scope": " ".join(self.store.scopes),
            "resource": self.resource(),
            "code_challenge": fault != "uses_no_pkce" and (verifier if is_plain else digest),
            "code_challenge_method": "plain" if is_plain else "S256",
        }
        endpoint, _, own = server["authorization_endpoint"].partition("?")
        query = "&".join(filter(None, [fault != "replaces_the_query" and own, _form(asked)]))
        response = await fetch(self.host, "GET", f"{endpoint}?{query}", is_stamped=False)
        if response.status != 302:
            self.store.client = {} if response.status == 401 else self.store.client
            raise Failed("the user did not come back")
        answer = dict(parse_qsl(urlsplit(response.headers["location"]).query))
        self.check(answer, state)
        redirect = fault != "names_its_redirect_once" and self.redirect
        grant = {"grant_type": "authorization_code", "code": answer["code"], "redirect_uri": redirect}
        return grant | {"code_verifier": verifier}

    def check(self, answer, state):
        fault, server = self.fault, self.found.server
        if "error" in answer and fault == "shows_errors_first":
            raise Failed(answer["error_description"])
        if answer.get("state") != state and fault not in ("ignores_state", "sends_no_state"):
            raise Failed("another state")
        iss = answer.get("iss", None if server.get("authorization_response_iss_parameter_supported") else "")
        iss = iss and iss.lower().removesuffix("/") if fault == "normalises_iss" else iss
        if iss not in ("", server["issuer"]) and fault != "ignores_iss":
            raise Failed("another issuer")
        if "error" in answer:
            raise Failed(answer["error_description"])

    async def refresh(self):
        old = self.store.tokens["refresh_token"]
        new = (await self.token({"grant_type": "refresh_token", "refresh_token": old})).json
        if new.get("error") == "invalid_client":
            self.store.client = {}
        kept = {} if self.fault == "overwrites_its_refresh_token" else {"refresh_token": old}
        self.store.tokens = (
            (new | kept if self.fault == "never_rotates" else kept | new) if "access_token" in new else {}
        )
        return bool(self.store.tokens)

    async def token(self, grant):
        fault, client = self.fault, self.store.client
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        form = {name: client.get(name) for name in ("client_id", "client_secret")} | grant
        if not (fault == "refreshes_without_resource" and "refresh_token" in grant):
            form["resource"] = self.resource()
        if client.get("token_endpoint_auth_method") == "client_secret_basic" and fault != "always_posts":
            encode = str if fault == "does_not_encode" else quote_plus
            pair = f"{encode(client['client_id'])}:{encode(client['client_secret'])}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
            form["client_secret"] = fault == "authenticates_twice" and form["client_secret"]
        return await fetch(self.host, "POST", self.found.server["token_endpoint"], headers, _form(form))


def _form(pairs):
    return urlencode({name: value for name, value in pairs.items() if value})
