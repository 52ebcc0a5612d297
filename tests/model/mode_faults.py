"""Fronts that each get one thing wrong about resuming, routing, several clients or tidying up; and odd lawful ones."""

import json

from mcp_skew.oracle.rules import RULES
from model import protocol as p
from model.features import text
from model.http_front import Front, Refused, is_reply, member

_MODULES = ("http_resumption", "http_routing", "http_sessions", "leaks")
MODE_RULES = {name for name, rule in RULES.items() if rule.check.run.__module__.endswith(_MODULES)}
PROGRESS = "notifications/progress"


class Replaying(Front):
    """`bent` is given the events up to the one that is named, and those after it."""

    def missed(self, session, channel, index):
        return self.bent(channel.written[: index + 1], channel.written[index + 1 :])


class ReplaysTheNamedEvent(Replaying):
    def bent(self, before, after):
        return before[-1:] + after


class SkipsAnEvent(Replaying):
    def bent(self, before, after):
        return after[1:] or after


class ReplaysOutOfOrder(Replaying):
    def bent(self, before, after):
        return after[:-1][::-1] + after[-1:]


class ReplaysNothing(Replaying):
    """Lawful, unless it was set up to resume."""

    def bent(self, before, after):
        return []


class ResumesInSilence(Front):
    """Lawful, unless it was set up to resume: not even the head of the response comes."""

    def get(self, http, session):
        if "Last-Event-ID" not in http.headers:
            super().get(http, session)


class RenumbersWhatItReplays(Replaying):
    """Lawful."""

    def bent(self, before, after):
        return [(f"again{next(self.serial)}", message) for _, message in after]


class ForgetsFinishedStreams(Front):
    """Lawful."""

    def missed(self, session, channel, index):
        if any(is_reply(message) for _, message in channel.written):
            raise Refused(400)
        return super().missed(session, channel, index)


class LosesWhatADroppedStreamIsDue(Front):
    def dropped(self, channel):
        channel.put = lambda message: None


class ReplaysOtherStreamsNotifications(Front):
    def missed(self, session, channel, index):
        others = (event for other in session.channels if other is not channel for event in other.written)
        return [
            *(one for one in others if member(one[1], "method")),
            *super().missed(session, channel, index),
        ]


class KeysEventsByRequestId(Front):
    def missed(self, session, channel, index):
        others = (one for other in self.sessions.values() if other is not session for one in other.channels)
        alike = (one for one in others if member(one.asked, "id") == member(channel.asked, "id"))
        theirs = [event for one in alike for event in one.written if event[1]]
        return theirs + super().missed(session, channel, index)


class ResumesAnySessionsStream(Front):
    def get(self, http, session):
        last = http.headers.get("Last-Event-ID")
        owners = (one for one in self.sessions.values() for own in one.channels if last in dict(own.written))
        return super().get(http, next(owners, session) if last else session)


class UsesTheGetStream(Front):
    """For the messages that `moves` picks. With no such stream they are lost."""

    def deliver(self, session, channel, message):
        listeners = [one for one in session.channels if one.asked is None]
        for own in listeners[-1:] if self.moves(message, listeners) else [channel]:
            own.put(message)


class ReportsProgressOnGet(UsesTheGetStream):
    def moves(self, message, listeners):
        return member(message, "method") == PROGRESS


class AsksOnGetIfItCan(UsesTheGetStream):
    def moves(self, message, listeners):
        return listeners and member(message, "method") and "id" in message


class AsksOnlyOnGet(UsesTheGetStream):
    def moves(self, message, listeners):
        return member(message, "method") and "id" in message


class AsksWithoutASession(AsksOnlyOnGet):
    def legacy_session(self, http, message):
        session = super().legacy_session(http, message)
        session.connection.initialized, session.connection.client = True, {"roots": {}}
        return session


class AnnouncesOnGet(UsesTheGetStream):
    """Lawful."""

    def moves(self, message, listeners):
        return str(member(message, "method")).endswith(("list_changed", "/message"))


class TellsEveryoneOfProgress(Front):
    def deliver(self, session, channel, message):
        others = (one for other in self.sessions.values() if other is not session for one in other.channels)
        for one in others if member(message, "method") == PROGRESS else ():
            if one.asked is None:
                one.put(message)
        super().deliver(session, channel, message)


class RoutesByIdAlone(Front):
    """One table of running requests for all clients, in which a response also reaches whoever waits under its id."""

    def __init__(self, *variant, **options):
        super().__init__(*variant, **options)
        self.earliest = {}

    def answer(self, http, session, channel, modern):
        if not channel.due:
            self.earliest[member(channel.asked, "id")] = channel
        return super().answer(http, session, channel, modern)

    def deliver(self, session, channel, message):
        waiting = self.earliest.pop(member(message, "id"), channel) if is_reply(message) else channel
        for one in {waiting, channel}:
            one.put(message)


class CancelsInEverySession(Front):
    def post(self, http, message):
        for session in (
            self.sessions.values() if member(message, "method") == "notifications/cancelled" else ()
        ):
            session.connection.receive(message)
        super().post(http, message)


class EndsEverySession(Front):
    def delete(self, http, session):
        self.sessions.clear()
        self.respond(http, 204)


class HasOneSessionId(Front):
    def new_session_id(self):
        return "session"

    def post(self, http, message):
        first = self.sessions.get("session")
        super().post(http, message)
        if first and "session" in self.sessions:
            self.sessions["session"] = first


class TakesTwoSessions(Front):
    """Lawful."""

    def legacy_session(self, http, message):
        if member(message, "method") == "initialize" and len(self.sessions) >= 2:
            raise Refused(400)
        return super().legacy_session(http, message)


class Counting(Front):
    """It has the reference server's census, and holds nothing."""

    requests = refusals = drops = ends = 0

    def held(self):
        return {}

    def post(self, http, message):
        self.requests += 1
        if member(message, "params", "name") != "census":
            return super().post(http, message)
        counts = {"tasks": 5, "descriptors": 9, "memory": 10**6} | self.held()
        return self.respond(http, 200, p.success(message["id"], {"content": [text(json.dumps(counts))]}))

    def deliver(self, session, channel, message):
        if (
            isinstance(tools := member(message, "result", "tools"), list)
            and "nextCursor" not in message["result"]
        ):
            tools.append({"name": "census", "inputSchema": {"type": "object"}})
        super().deliver(session, channel, message)

    def respond(self, http, status, message=None, kind="application/json"):
        self.refusals += status == 400
        self.ends += status == 204
        super().respond(http, status, message, kind)

    def dropped(self, channel):
        self.drops += 1


class LeaksATaskARequest(Counting):
    def held(self):
        return {"tasks": self.requests}


class LeaksATaskARefusal(Counting):
    def held(self):
        return {"tasks": self.refusals}


class LeaksADescriptorADrop(Counting):
    def held(self):
        return {"descriptors": self.drops}


class KeepsEndedSessions(Counting):
    def held(self):
        return {"memory": 50_000 * self.ends}


class WarmsUp(Counting):
    """Lawful: a pool and a cache that fill, and memory that grows less and less."""

    def held(self):
        return {
            "tasks": min(self.requests, 50),
            "memory": int(10**6 * self.requests**0.3 * (self.requests < 100)),
        }


class TidiesLate(Counting):
    """Lawful: what a request holds is let go of a tenth of a second later."""

    def post(self, http, message):
        self.clock.later(0.1, lambda: setattr(self, "requests", self.requests - 1))
        super().post(http, message)

    def held(self):
        return {"tasks": self.requests}


class StoresItsEvents(Counting):
    """Lawful where events have ids."""

    def held(self):
        return {"memory": 50_000 * self.requests}
