"""Cases that end a subscription, or ask for another resource, and then make the server announce a change."""

from collections.abc import Iterator

from hypothesis_mcp.case import Case, Pause
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.generate.scenes import FILTERS, UNDER_WAY, Scenes

_MOST_ANNOUNCING = 3


def unwanted_changes(s: Scenes) -> Iterator[Case]:
    for params in s.catalog.announcing[:_MOST_ANNOUNCING]:
        if s.modern:
            elsewhere = {"notifications": {"resourceSubscriptions": [f"{never_issued()}://a"]}}
            yield s.case(s.send("subscriptions/listen", elsewhere), s.call(params, 2), Pause(10))
            yield s.case(
                s.listen(FILTERS), s.cancel(1), UNDER_WAY, s.harmless(2), s.call(params, 3), Pause(10)
            )
        elif uris := list(s.catalog.uris)[:8]:
            methods = ("resources/subscribe", "resources/unsubscribe")
            pairs = ((method, uri) for method in methods for uri in uris)
            steps = [s.send(method, {"uri": uri}, id) for id, (method, uri) in enumerate(pairs, 2)]
            yield s.case(*steps, s.call(params, 1))
