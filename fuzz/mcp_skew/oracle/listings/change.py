"""One change between two listings."""

from dataclasses import dataclass
from enum import StrEnum

from hypothesis_mcp.jsontext import ABSENT, Json, Path
from mcp_skew.model.identity import Grade


class Kind(StrEnum):
    """What happened. The values go into ids, and never change."""

    NARROWED = "narrowed"
    WIDENED = "widened"
    ALTERED = "altered"
    ADDED = "added"
    REMOVED = "removed"
    RENAMED = "renamed"
    RELABELLED = "relabelled"
    NOT_COMPARED = "not-compared"


@dataclass(frozen=True)
class ListingChange:
    key: str
    """Frozen tokens for the finding's id. It names no item, so one change to ten tools is one cause."""
    grade: Grade
    item: str
    """`tool:NAME` or `prompt:NAME`, by the old name. Empty for a schema that is compared alone."""
    path: Path
    """Inside the item, as if references and unions were written out in place."""
    title: str
    old: str
    new: str
    model_reads: bool = False
    """True for a change of text that a model reads."""
    witness: Json = ABSENT
    """Arguments that only the old schema accepts, or an output that only the new one allows.

    For a lost member of an output, it is an old output that has the member.
    """
    witness_is_input: bool = True
