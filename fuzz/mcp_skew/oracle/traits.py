"""The vocabulary in which a view describes a trace to the rules.

The first string of each Token is hashed into ids and must never change. The second is shown to users.
"""

from enum import StrEnum

from mcp_skew.model.identity import Token


class InputDefect(Token):
    """What is wrong with a message that was sent to a server. Each has a row in `expectations.py`."""

    NOT_JSON = "bytes that are not JSON", "input that is not JSON"
    DOUBTFUL = "JSON that a parser may refuse", "JSON that a parser may reject"
    BAD_ENVELOPE = "an invalid envelope", "an invalid envelope"
    BAD_ID = "an id that is neither string nor integer", "an id that is neither string nor integer"
    BATCH = "a batch on a revision without batches", "a batch on a revision without batches"
    AMBIGUOUS = "a message that is both request and response", "a message that is both request and response"
    STRAY_RESPONSE = "a response to no request", "an unsolicited response"
    EARLY = "a message before the handshake has ended", "a message before the handshake is complete"
    MIXED_ERA = "a message of the other era", "a mix of handshake-based and per-request versioning"
    REPEATED_HANDSHAKE = "a second handshake", "a second handshake"
    REUSED_ID = "an id that is already used", "a reused id"
    UNKNOWN_METHOD = "an unknown method", "an unknown method"
    OTHER_REVISION = "a method of another revision", "a method of another revision"
    WRONG_KIND = "a notification's method with an id", "a notification that has an id"
    UNDECLARED = "a method whose capability is not declared", "a method whose capability is not declared"
    UNSUPPORTED_VERSION = "an unsupported version", "an unsupported version"
    MISSING_META = "a request without a required _meta field", "a missing required _meta field"
    BAD_META = "an invalid _meta", "an invalid _meta"
    INVALID_PARAMS = "invalid params", "invalid params"
    UNKNOWN_TOOL = "an unknown tool", "an unknown tool"
    BAD_ARGUMENTS = "arguments that break the tool's schema", "arguments that do not match the tool's schema"
    UNKNOWN_PROMPT = "an unknown prompt", "an unknown prompt"
    MISSING_ARGUMENT = "a prompt without a required argument", "a missing required prompt argument"
    UNKNOWN_RESOURCE = "an unknown resource", "an unknown resource"
    ODD_URI = "a URI that may be malformed", "a URI that may be malformed"
    UNKNOWN_REFERENCE = "a completion for something unlisted", "a completion for an unlisted template"
    UNKNOWN_CURSOR = "a cursor that was never issued", "a cursor that was never issued"
    UNKNOWN_TASK = "an unknown task", "an unknown task"
    UNDECLARED_EXTENSION = "an extension that the client does not declare", "an undeclared extension"
    BAD_ANSWER = "an invalid answer to its own request", "an invalid response to the server's request"
    HTTP = "an HTTP request that a correct client would not make", "a non-standard HTTP method or header"
    UNASKED_INPUT = "input that was never asked for", "inputResponses or requestState that nothing asked for"


class Layer(Token):
    """A part of a server that handles several defects, so that one bug in it shows on all of them."""

    PARSER = "a line that its JSON parser may refuse", "invalid or unusual JSON"
    ENVELOPE = "an invalid envelope", "an invalid envelope"
    DISPATCH = "an unknown method", "an unknown method"
    PARAMS = "invalid params", "invalid params"


class Oddity(Token):
    """Something in a valid message that is known to trip parsers."""

    LARGE_ID = "an id or token beyond 2^53", "an id or progress token beyond 2^53"
    EXTRA_MEMBER = "an extra member in the envelope", "an extra member in the envelope"
    LONG = "a long message", "a message over 64 KiB"
    PADDED = "white space around the message", "white space around the message"
    BATCHED = "a batch", "a batch"


class Circumstance(Token):
    """What else was going on when a message was sent."""

    CANCELS_RUNNING = "the cancellation of a running request", "the cancellation of a running request"
    RACING_CANCEL = "a cancellation that races the response", "a cancellation that races the response"
    STRAY_CANCEL = "a cancellation that names no running request", "a cancellation of an unknown request"
    CONCURRENT = "another request in flight", "another request in flight"
    STILL_OPEN = "a request still open", "a request still running"
    SERVER_WAITING = "a request of its own that gets no valid answer", "getting no valid reply to its request"


class ServerDefect(Token):
    """What is wrong with a message that was sent to a client."""

    BATCH = "a batch", "a batch"
    NOT_A_MESSAGE = "something that is no message", "data that is not a JSON-RPC message"
    UNKNOWN_REQUEST = "an unknown request", "an unknown request"
    UNKNOWN_NOTIFICATION = "an unknown notification", "an unknown notification"
    INVALID_REQUEST = "an invalid request", "an invalid request"
    INVALID_NOTIFICATION = "an invalid notification", "an invalid notification"
    MALFORMED_RESPONSE = "a malformed response", "a malformed response"
    STRAY_RESPONSE = "a stray response", "a response with an unknown id"
    SECOND_RESPONSE = "a second response", "a second response to one request"
    INVALID_RESULT = "an invalid result", "an invalid result"
    REUSED_ID = "a reused request id", "two requests with one id"
    MISPLACED = "a misplaced message", "a message in an HTTP response that cannot carry it"


class Topic(StrEnum):
    """Something that a trace contains. Methods, defects, HTTP verbs and bad headers' names are topics too."""

    # The kinds of input, spelled as in `Input.kind`.
    REQUEST = "request"
    NOTIFICATION = "notification"
    ANSWER = "response"
    INVALID = "invalid"

    RESULT = "result"
    ERROR = "error"
    INPUT_REQUIRED = "input_required"
    SERVER_MESSAGE = "server's request or notification"
    SERVER_REQUEST = "server's request"
    BATCH = "batch"
    NO_HANDSHAKE = "no standard handshake"
    CANCELLED = "cancelled request"
    HUNG_UP = "hung up"
    EOF = "end of input"
    BAD_HEADER = "bad header"
    EVENT_STREAM = "event stream"
    SESSIONS = "several sessions"
