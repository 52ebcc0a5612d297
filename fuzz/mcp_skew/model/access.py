"""What it took to be served by a server, and why that ended."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Retries:
    """The requests that had to be sent again."""

    refusals: int = 0
    """Times that the server asked for patience, or could not be reached, and was waited for."""
    seconds: float = 0.0
    """Spent on that, and on keeping to a slower pace, summed over the workers."""
    given_up: int = 0
    """Requests that it would not take while it served others. The refusal is their answer."""
    untested: int = 0
    """Cases over stdio of which it kept refusing a part as too many."""
    dropped: int = 0
    """Read-only requests that were sent again because their reused connection closed."""

    def __add__(self, other: "Retries") -> "Retries":
        return Retries(**{name: mine + getattr(other, name) for name, mine in vars(self).items()})

    @property
    def notes(self) -> list[str]:
        notes = {
            "refusals that were waited out": self.refusals and f"{self.refusals:,} ({self.seconds:,.1f} s)",
            "requests that it refused as too many, while it served others": self.given_up,
            "cases not tested, as it kept refusing a part of them as too many (use --rate)": self.untested,
            "read-only requests sent again, as a reused connection closed": self.dropped,
        }
        return [f"{what}: {amount}" for what, amount in notes.items() if amount]


@dataclass(frozen=True)
class Loss:
    """Why a server can be tested no further."""

    cause: str
    last_inputs: tuple[str, ...] = ()
    """Given where one of them may be the reason. The latest comes last."""
    died: bool = False
    """True if it no longer accepts connections."""
    wants_token: bool = False
    """True if it answered 401."""

    def __str__(self) -> str:
        if not self.last_inputs:
            return self.cause
        return f"{self.cause}. Sent last: {'; '.join(self.last_inputs)}"
