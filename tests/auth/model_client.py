"""A small client with OAuth that speaks the reference client's protocol, and can have one named fault or quirk."""

import json
from itertools import count

from auth.model_oauth import Authorizer, Store
from auth.model_web import Failed, fetch, read_challenge

MODERN = "2026-07-28"


class Client:
    def __init__(self, host, fault, order, store):
        if fault == "forgets_its_registration":
            store.client, store.tokens = {}, {}
        store.tokens = {} if fault == "forgets_its_tokens" else store.tokens
        if fault == "forgets_its_refresh_token":
            store.tokens.pop("refresh_token", None)
        self.host, self.fault, self.url, self.store = host, fault, order["url"], store
        host.stamp = order["auth"].get("stamp", {})
        self.own_headers = order["auth"].get("headers", {})
        self.authorizer = Authorizer(host, fault, self.url, order["auth"], store)
        self.version, self.session, self.ids, self.cached = MODERN, None, count(1), {}
        self.is_authorizing = False

    async def send(self, verb, message, *, is_retry):
        fault, url, tokens = self.fault, self.url, self.store.tokens
        token = tokens.get("refresh_token" if fault == "bears_its_refresh_token" else "access_token")
        headers = {"Content-Type": "application/json"} | self.own_headers
        headers |= {} if is_retry and fault == "retries_without_accept" else {"Accept": "*/*"}
        headers |= {"X-Attempt": "2"} if is_retry and fault == "marks_its_retries" else {}
        headers |= {"Mcp-Session-Id": self.session} if self.session else {}
        if (verb, fault) == ("DELETE", "deletes_without_headers"):
            headers = {name: one for name, one in headers.items() if name not in self.own_headers}
        if fault == "shouts_header_names":
            headers = {name.upper(): one for name, one in headers.items()}
        if token and (verb, fault) != ("DELETE", "deletes_without_a_token"):
            headers["Authorization"] = f"{'bearer' if fault == 'writes_bearer_small' else 'Bearer'} {token}"
            url += f"?access_token={token}" * (fault == "adds_its_token_to_the_url")
        return await fetch(self.host, verb, url, headers, json.dumps(message) if message else "")

    async def exchange(self, verb, message=None):
        attempts = {"tries_for_ever": count(), "tries_ten_times": range(10)}.get(self.fault, range(3))
        for attempt in attempts:
            sent = self.store.tokens.get("access_token")
            response = await self.send(verb, message, is_retry=attempt > 0)
            challenge = read_challenge(response.headers.get("www-authenticate", ""), self.fault)
            steps_up = response.status == 403 and challenge.get("error") == "insufficient_scope"
            if not (response.status == 401 or steps_up) or verb == "DELETE":
                return response
            if (sent and self.fault == "authorizes_once") or (steps_up and self.fault == "never_steps_up"):
                break
            if self.fault == "asks_for_a_challenge" and not sent:
                own = {"jsonrpc": "2.0", "id": 0, "method": "server/discover", "params": {"_meta": {}}}
                await fetch(
                    self.host, "POST", self.url, {"Content-Type": "application/json"}, json.dumps(own)
                )
            await self.authorize(sent, challenge, steps_up)
        raise Failed("not authorized")

    async def authorize(self, refused, challenge, steps_up):
        if self.fault != "has_no_lock":
            await self.host.until(lambda: not self.is_authorizing)
        if self.store.tokens.get("access_token") == refused:
            self.is_authorizing = True
            try:
                await self.authorizer.authorize(challenge, steps_up=steps_up)
            finally:
                self.is_authorizing = False

    async def request(self, method, params):
        message = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        response = await self.exchange("POST", message)
        self.session = response.headers.get("mcp-session-id", self.session)
        return response.json.get("result")

    async def connect(self):
        if self.fault == "authorizes_unasked" and not self.store.tokens:
            await self.authorizer.authorize({})
        if not await self.request("server/discover", {}):
            await self.request("initialize", {})
            await self.exchange("POST", {"jsonrpc": "2.0", "method": "notifications/initialized"})

    async def call(self, order):
        owner = None if self.fault == "shares_its_cache" else self.store.tokens.get("access_token")
        key = order["op"], owner
        if (result := self.cached.get(key) or await self.request(order["op"], order["params"])) is None:
            raise Failed("no result")
        self.cached |= {key: result} if result.get("ttlMs") else {}
        return result

    async def calls(self, order):
        outcomes = []

        async def one():
            try:
                outcomes.append(await self.call(order))
            except Failed as failure:
                outcomes.append(failure)

        for _ in range(times := order.get("times", 1)):
            self.host.spawn(one())
        await self.host.until(lambda: len(outcomes) == times)
        if failures := [one for one in outcomes if isinstance(one, Failed)]:
            raise failures[0]
        return outcomes[0]


async def main(host, fault):
    host.report("ready", http=True, features=["document", "client_credentials", "state", "errors", "stamp"])
    client, store = None, Store()
    while True:
        order = json.loads(await host.stdin.readline())
        try:
            if order["op"] == "connect":
                store = Store() if order["fresh"] else store
                client, connecting = None, Client(host, fault, order, store)
                await connecting.connect()
                client = connecting
                host.report("connected", version=None)
            elif order["op"] == "close":
                if client and client.session:
                    await client.exchange("DELETE")
                client = None
                host.report("closed")
            elif client:
                host.report("result", value=await client.calls(order))
            else:
                raise Failed("not connected")
        except Failed as failure:
            if fault == "hangs_when_it_fails":
                await host.until(lambda: False)
            host.report("error", error=f"Failed: {failure}", code=None)
