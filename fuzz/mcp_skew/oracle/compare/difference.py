"""One way in which a new target differs from an old one."""

from dataclasses import dataclass

from hypothesis_mcp.jsontext import ABSENT, Json
from mcp_skew.model.identity import Grade


@dataclass(frozen=True)
class Difference:
    key: str
    """With the grade, what makes differences one cause. It holds no wording, and goes into ids."""
    grade: Grade
    title: str
    old: str
    new: str
    method: str | None
    at: str
    """A JSON pointer into an outcome: a turn, and perhaps one of its parts and a path in that."""
    where: str | None = None
    released_keys: tuple[str, ...] = ()
    """What release 0.1.0 called it."""
    model_reads: bool = False
    is_taste: bool = False
    """True if SDKs of two families may well differ so."""
    member: str | None = None
    """The name of the member or header that differs. None for a whole answer or an error, and empty for a schema."""
    context: tuple[str, ...] = ()
    """Tells apart the edits of one text, so that those of a clock do not crowd out the others."""
    kinds: tuple[str, str] | None = None
    """If a turn ends in another way, how it ends on each side."""
    traits: frozenset[str] = frozenset()
    """What was unusual about that turn's input."""
    relisted: str | None = None
    """The item that the turn names, if the two listings disagree on whether the input is valid."""
    is_unsteady: bool = False
    """True if the new target shows it only some of the time."""
    witness: Json = ABSENT
    """For a schema, a value that one side allows and the other does not."""
    is_witness_playable: bool = False
    """True if it is the arguments of a call, which the old listing accepts and the new one refuses."""

    @property
    def cause(self) -> tuple[str, Grade]:
        return self.key, self.grade

    @property
    def item(self) -> str | None:
        return self.where and self.where.partition("#/")[0]
