"""Fronts that each get one thing wrong about Streamable HTTP."""

from contextlib import suppress

from model import protocol as p
from model.http_front import Front, Refused, is_reply, member
from model.protocol import notification


class CallsJsonText(Front):
    def answer(self, http, session, channel, modern):
        if member(channel.asked, "method") == "prompts/get":
            return self.respond(http, 200, channel.due.popleft(), "text/plain")
        return super().answer(http, session, channel, modern)


class StreamsPlainText(Front):
    def priming(self, session):
        return [b"hello \xff"]


class SaysOkToNotifications(Front):
    def accept(self, http):
        self.respond(http, 200)


class HasNoRouteForGet(Front):
    def get(self, http, session):
        raise Refused(404)


class SaysOkToUnknownMethods(Front):
    def status(self, asked, reply):
        return 200 if (status := super().status(asked, reply)) == 404 else status


class SaysOkToBadRequests(Front):
    def status(self, asked, reply):
        return 200 if (status := super().status(asked, reply)) == 400 else status


class TrustsAnyOrigin(Front):
    def check_origin(self, http):
        pass


class RefusesOriginsWith400(Front):
    def check_origin(self, http):
        if "Origin" in http.headers:
            raise Refused(400)


class PutsASpaceInSessionIds(Front):
    def new_session_id(self):
        return "a " + super().new_session_id()


class CallsNoSessionNotFound(Front):
    def session(self, http):
        if "Mcp-Session-Id" not in http.headers:
            raise Refused(404)
        return super().session(http)


class CallsUnknownSessionsBad(Front):
    def session(self, http):
        with suppress(Refused):
            return super().session(http)
        raise Refused(400)


class KeepsDeletedSessions(Front):
    def delete(self, http, session):
        self.respond(http, 200)


class IgnoresTheVersion(Front):
    def version(self, http):
        return p.B


class DemandsTheVersion(Front):
    def version(self, http):
        session = self.sessions.get(http.headers.get("Mcp-Session-Id"))
        if session and session.connection.revision >= p.C and "MCP-Protocol-Version" not in http.headers:
            raise Refused(400)
        return super().version(http)


class IgnoresMirrors(Front):
    def check_mirrors(self, http, message, version):
        pass


class DecodesNoBase64(Front):
    def header(self, http, name):
        return http.headers[name].strip(" \t") if name in http.headers else None


class EchoesSessionIds(Front):
    def post(self, http, message):
        if http.headers.get("Mcp-Session-Id", "").isalnum():
            http.new_session = http.headers["Mcp-Session-Id"]
        super().post(http, message)


class LeavesStreamsOpen(Front):
    def is_last(self, channel, message):
        return is_reply(message) and member(channel.asked, "method") != "prompts/get"


class ClosesStreamsEarly(Front):
    def priming(self, session):
        return [b""]

    def is_last(self, channel, message):
        return is_reply(message) or member(channel.asked, "method") == "prompts/get"


class PrimesNothing(Front):
    def priming(self, session):
        return []


class AllowsBuffering(Front):
    def stream_headers(self):
        return {"Content-Type": "text/event-stream"}


class RespondsOnGet(Front):
    def stream(self, http, session, channel, events=(), modern=False):
        stray = [(None, p.failure(None, p.INVALID_REQUEST))] if channel.asked is None else []
        super().stream(http, session, channel, [*stray, *events], modern)


class BroadcastsProgress(Front):
    def deliver(self, session, channel, message):
        for other in session.channels if member(message, "method") == "notifications/progress" else ():
            if other.asked is None:
                other.put(message)
        super().deliver(session, channel, message)


class NumbersEventsByStream(Front):
    def number(self, session, channel, message, modern=False):
        channel.written.append((str(len(channel.written)), message))
        return channel.written[-1]


class ReplaysEverything(Front):
    def missed(self, session, channel, index):
        return [event for other in session.channels[::-1] if other is not channel for event in other.written]


class AnnouncesOnAnyStream(Front):
    def deliver(self, session, channel, message):
        if member(channel.asked, "method") == "prompts/get":
            channel.put(notification("notifications/tools/list_changed"))
        super().deliver(session, channel, message)


class ReportsDroppedCallsElsewhere(Front):
    abandoned = None

    def dropped(self, channel):
        self.abandoned = channel if member(channel.asked, "method") == "tools/call" else None

    def deliver(self, session, channel, message):
        token = self.abandoned and member(self.abandoned.asked, "params", "_meta", "progressToken")
        if token and member(channel.asked, "params", "_meta", "progressToken") not in (None, token):
            self.abandoned = None
            channel.put(notification("notifications/progress", progressToken=token, progress=1))
        super().deliver(session, channel, message)
