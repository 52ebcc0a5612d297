"""The model's HTTP front behind a check of bearer tokens, with one named fault or quirk."""

import base64
import hmac
import json
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from mcp_skew.model.variant import AUTH_MODE, Transport
from mcp_skew.protocol.http_player import HttpPlayer
from mcp_skew.protocol.tokens import with_good_token
from mcp_skew.reference.declaration import declaration
from mcp_skew.runner.probe import probe
from mcp_skew.transport.connection import run_virtual
from model import extension_tasks
from model.core import read
from model.http_front import Front, member
from model.http_target import URL, FrontLink
from model.protocol import success
from model.virtual import virtual_runner

ORIGIN = URL.removesuffix("/mcp")
ROOT = "/.well-known/oauth-protected-resource"
_NOW = 1_800_000_000
_OWN = declaration().authorization


def _decoded(part):
    return base64.urlsafe_b64decode(part + "==")


class Guard(Front):
    def __init__(self, fault=""):
        super().__init__()
        self.options = replace(self.options, extra_tools=extension_tasks.TOOLS[:1], tasks_extension=True)
        self.fault, self.owners, self.tasks_by_user = fault, {}, {}
        self.place = {"publishes_at_the_root": ROOT, "publishes_elsewhere": "/about.json"}.get(
            fault, f"{ROOT}/mcp"
        )

    def serve(self, http):
        target = urlsplit(http.target or "/mcp")
        if target.path != "/mcp":
            return self.publish(http, target.path)
        session = http.headers.get("Mcp-Session-Id")
        is_let_off = (self.fault, http.method) == ("guards_no_delete", "DELETE") or (
            self.fault == "trusts_sessions" and session in self.sessions
        )
        if not is_let_off:
            if (claims := self.verified(self.token(http, target.query))) is None:
                status = {"answers_403": 403, "answers_400_to_nonsense": self.is_nonsense(http) and 400}
                return self.refuse(http, status.get(self.fault) or 401, "invalid_token")
            if not self.is_audience(claims["aud"]):
                return self.refuse(
                    http, 403 if self.fault == "forbids_foreign_tokens" else 401, "invalid_token"
                )
            if claims["scope"] != _OWN["scope"] and self.fault != "ignores_scopes":
                return self.refuse(
                    http, 401 if self.fault == "calls_narrow_invalid" else 403, "insufficient_scope"
                )
            if self.owners.get(session, claims["sub"]) != claims["sub"] and self.fault != "shares_sessions":
                return self.respond(http, 403 if self.fault == "forbids_other_users" else 404)
        return self.admit(http, "a" if is_let_off else claims["sub"])

    def admit(self, http, user):
        fault, message = self.fault, read(http.body)
        method = member(message, "method")
        is_shared = fault == "shares_tasks" or (fault, method) == ("lets_anyone_cancel", "tasks/cancel")
        self.tasks = self.tasks_by_user.setdefault("a" if is_shared else user, {})
        if user != "a" and (fault, method) == ("acknowledges_any_cancellation", "tasks/cancel"):
            return self.respond(http, 200, success(message["id"], {"resultType": "complete"}))
        # The latest session of the first user's takes the place of the other's own.
        is_astray = (is_shared and str(method).startswith("tasks/")) or (
            fault == "takes_anyones_answer" and member(message, "result")
        )
        if user != "a" and is_astray and "Mcp-Session-Id" in http.headers:
            first = [id for id, owner in self.owners.items() if owner == "a"][-1]
            http.headers.replace_header("Mcp-Session-Id", first)
        super().serve(http)
        if http.new_session:
            self.owners[http.new_session] = user
        return None

    def is_nonsense(self, http):
        return len(http.headers.get("Authorization", "Bearer a").split()) != 2 and http.method == "POST"

    def token(self, http, query):
        scheme, _, token = http.headers.get("Authorization", "").partition(" ")
        if not scheme and self.fault == "reads_the_query":
            return parse_qs(query).get("access_token", [""])[0]
        is_bearer = scheme == "Bearer" if self.fault == "wants_a_capital" else scheme.lower() == "bearer"
        return (token if self.fault == "wants_one_space" else token.strip()) if is_bearer else ""

    def verified(self, token):
        signed, _, signature = token.rpartition(".")
        try:
            claims = json.loads(_decoded(signed.partition(".")[2]))
            is_signed = hmac.digest(_OWN["key"].encode(), signed.encode(), "sha256") == _decoded(signature)
        except ValueError:
            return None
        lasts = claims["exp"] > _NOW or self.fault == "ignores_expiry"
        lasts |= claims["exp"] == 0 and self.fault == "takes_0_for_no_expiry"
        return claims if lasts and (is_signed or self.fault == "ignores_signatures") else None

    def is_audience(self, named):
        if self.fault == "compares_prefixes":
            return named.startswith(URL)
        return named == URL or self.fault == "ignores_audience"

    def refuse(self, http, status, error):
        fault = self.fault
        scope = _OWN["scope"] + " offline_access" * (fault == "wants_offline_access")
        params = {"error": error, "scope": scope, "resource_metadata": ORIGIN + self.place}
        left_out = {
            "names_no_metadata": ["resource_metadata"],
            "has_only_server_metadata": ["resource_metadata"],
            "has_only_default_endpoints": ["resource_metadata"],
            "names_no_scope": ["scope"] * (status == 401),
            "names_no_needed_scope": ["scope"] * (status == 403),
        }
        pairs = [(name, value) for name, value in params.items() if name not in left_out.get(fault, ())]
        text = "Bearer " + ", ".join(f'{name}="{value}"' for name, value in pairs)
        if fault == "spells_oddly":
            text = 'Basic realm="a, b", bearer ' + ",".join(f'{n.upper()} = "{value}"' for n, value in pairs)
        http.head(
            status,
            {"Content-Length": 0} | ({} if fault == "has_no_challenge" else {"WWW-Authenticate": text}),
        )
        http.end()

    def publish(self, http, path):
        fault = self.fault
        issuers = {
            "names_no_issuer": [],
            "names_a_plain_issuer": ["http://auth.invalid"],
            "names_a_local_issuer": ["http://localhost:9000"],
        }
        resources = {
            "names_another_resource": f"{ORIGIN}/other",
            "names_its_origin": ORIGIN,
            "publishes_at_the_root": ORIGIN,
            "adds_a_slash": f"{URL}/",
        }
        is_old = fault in ("has_only_server_metadata", "has_only_default_endpoints")
        if path == self.place and not (is_old or fault == "publishes_nothing"):
            named = {"authorization_servers": issuers.get(fault, [_OWN["issuer"]])}
            document = {"resource": resources.get(fault, URL)} | named
            self.respond(http, 401) if fault == "guards_its_metadata" else self.respond(http, 200, document)
        elif (path, fault) == ("/.well-known/oauth-authorization-server", "has_only_server_metadata"):
            self.respond(http, 200, {"issuer": ORIGIN, "token_endpoint": f"{ORIGIN}/token"})
        elif path == "/authorize" and fault.startswith("redirects_") and "redirect_uri" in http.target:
            asked = parse_qs(urlsplit(http.target).query)["redirect_uri"][0]
            login = f"https://login.invalid/?next={asked}"
            http.head(
                302, {"Location": f"{asked}?error=invalid_client" if fault == "redirects_anywhere" else login}
            )
            http.end()
        else:
            self.respond(http, 400 if (path, fault) == ("/authorize", "has_only_default_endpoints") else 404)


def runner_of(fault="", omitted=(), name="model", *, generating=False):
    """A runner of a reference server, whose SDK leaves the checks in `omitted` to the author."""
    front = Guard(fault)

    def connect(setup, known):
        return HttpPlayer(setup, with_good_token(URL), known), FrontLink(front)

    runner = virtual_runner(connect, transport=Transport.HTTP, mode=AUTH_MODE, name=name)
    profile = run_virtual(probe(runner, generating=generating)).profile
    omissions = frozenset(f"/authorization/checks/{one}" for one in omitted)
    runner.target = replace(runner.target, profile=replace(profile, omitted=omissions))
    return runner
