"""The model client's cache of results."""

import json

_CACHED = ("tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read")


class Cache:
    def __init__(self, clock, fault):
        self.clock, self.fault, self.entries = clock, fault, {}

    def key(self, op, params):
        named = {name: one for name, one in params.items() if name != "_meta"}
        return op, "" if self.fault == "caches_by_method" else json.dumps(named)

    def get(self, op, params):
        result, expiry = self.entries.get(self.key(op, params), (None, 0))
        return result if self.clock.now < expiry or self.fault == "caches_for_ever" else None

    def put(self, op, params, result, was_retried):
        if op in _CACHED and (not was_retried or self.fault == "caches_retries"):
            self.entries[self.key(op, params)] = result, self.clock.now + result.get("ttlMs", 0) / 1000

    def note(self, method):
        if method.endswith(("list_changed", "updated")) and self.fault != "keeps_stale_results":
            self.entries.clear()
