"""Which of a client's scenes a gate has already compared in their era. No I/O happens here."""

from hypothesis_mcp.case import Case, calls
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.variant import Transport

# An SDK deals with these above its transports. The labels are those of the generators.
ABOVE_TRANSPORTS = {
    *("arguments", "cursors", "pages", "metadata", "errors", "later members", "unknown members", "tasks"),
    *("answers", "forms", "failing callbacks", "retries", "endless retries", "structured output", "dialects"),
}
_OPTIONS_OF_TRANSPORTS = {"accept", "headers", "keep_open"}
# An SDK picks how to treat these by the revision.
OF_A_REVISION = {"later members", "a whole session"}


def scene_key(case: Case, transport: Transport) -> object:
    """Equal for two plays of one scene if the second is unlikely to show what the first did not."""
    options = calls.options_of(case)
    is_above = case.label in ABOVE_TRANSPORTS or (options and _OPTIONS_OF_TRANSPORTS.isdisjoint(options))
    revision = case.revision if case.label in OF_A_REVISION else is_modern(case.revision)
    steps = str([step.to_json() for step in case.steps]).replace(case.revision, "")
    return revision, None if is_above else transport, case.handshake, steps
