"""Who wants to hear of changes on one connection, in either era."""

from model.protocol import INFO, INVALID_PARAMS, META, Refusal, need, notification, success

LISTS = ("tools", "prompts", "resources")
UPDATED = "notifications/resources/updated"
TAG = META + "subscriptionId"


class Subscriptions:
    def __init__(self, lists):
        self.lists = lists
        """The features whose changes are announced."""
        self.uris = set()
        self.listens = {}

    def listen(self, id, params):
        asked = need(params, "notifications", dict)
        wanted = {name for name in LISTS if need(asked, f"{name}ListChanged", bool, False)}
        uris = need(asked, "resourceSubscriptions", list, [])
        if not all(isinstance(uri, str) for uri in uris):
            raise Refusal(INVALID_PARAMS, "Subscriptions are to URIs")
        agreed = {f"{name}ListChanged": True for name in self.lists if name in wanted}
        if uris and "resources" in self.lists:
            agreed["resourceSubscriptions"] = uris
        self.listens[id] = agreed
        return notification("notifications/subscriptions/acknowledged", _meta={TAG: id}, notifications=agreed)

    def for_session(self, uri):
        changed = [notification(f"notifications/{name}/list_changed") for name in self.lists]
        return changed + ([notification(UPDATED, uri=uri)] if uri in self.uris else [])

    def for_listeners(self, uri):
        notices = []
        for id, agreed in self.listens.items():
            names = [name for name in self.lists if agreed.get(f"{name}ListChanged")]
            notices += [notification(f"notifications/{name}/list_changed", _meta={TAG: id}) for name in names]
            if uri in agreed.get("resourceSubscriptions", ()):
                notices.append(notification(UPDATED, _meta={TAG: id}, uri=uri))
        return notices

    def close(self):
        ended, self.listens = self.listens, {}
        signed = {META + "serverInfo": INFO}
        notices = [notification("notifications/cancelled", _meta={TAG: id}, requestId=id) for id in ended]
        return notices + [
            success(id, {"resultType": "complete", "_meta": signed | {TAG: id}}) for id in ended
        ]
