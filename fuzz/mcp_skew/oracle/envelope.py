"""The JSON-RPC envelope, which is the same for servers and clients and on every transport."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import Json, TooBig, decode, get, json_type
from mcp_skew.model.identity import Token


class EnvelopeFlaw(Token):
    VERSION = "no jsonrpc version", 'no "jsonrpc":"2.0"'
    METHOD = "a method that is not a string", "a method that is not a string"
    PARAMS = "params that are not an object", "params that are not an object"
    ID = "an id that is neither string nor integer", "an id that is neither string nor integer"
    OUTCOME = "both result and error, or neither", "both result and error, or neither"
    RESULT = "a result that is not an object", "a result that is not an object"
    ERROR_CODE = "an error code that is not an integer", "an error code that is not an integer"
    ERROR_MESSAGE = "an error with no message", "an error with no message"


def envelope_flaws(message: dict[str, Json]) -> Iterator[tuple[EnvelopeFlaw, str]]:
    """Each flaw, with what was expected in its place."""
    if message.get("jsonrpc") != "2.0":
        yield EnvelopeFlaw.VERSION, '"jsonrpc":"2.0"'
    if "method" in message:
        if not isinstance(message["method"], str):
            yield EnvelopeFlaw.METHOD, "a string at /method"
        if not isinstance(message.get("params", {}), dict):
            yield EnvelopeFlaw.PARAMS, "an object at /params, or no params"
        if "id" in message and json_type(message["id"]) not in ("string", "integer"):
            yield EnvelopeFlaw.ID, "a string or integer id, or none on a notification"
    elif ("result" in message) == ("error" in message):
        yield EnvelopeFlaw.OUTCOME, "either a result or an error"
    elif "result" in message:
        if not isinstance(message["result"], dict):
            yield EnvelopeFlaw.RESULT, "an object at /result"
    elif json_type(get(message, "error", "code")) != "integer":
        yield EnvelopeFlaw.ERROR_CODE, "an integer at /error/code"
    elif not isinstance(get(message, "error", "message"), str):
        yield EnvelopeFlaw.ERROR_MESSAGE, "a string at /error/message"


def looks_like_messages(value: Json) -> bool:
    """True for a message or a batch of them, however flawed their envelopes are."""
    parts = value if isinstance(value, list) and value else [value]
    return all(isinstance(part, dict) and part.keys() & {"method", "id", "result", "error"} for part in parts)


def exceeds_parser_limits(data: bytes) -> bool:
    """True if the bytes may be JSON, but are too deep or hold too long a number for the harness to read."""
    try:
        decode(data)
    except ValueError as error:
        return isinstance(error, TooBig)
    return False
