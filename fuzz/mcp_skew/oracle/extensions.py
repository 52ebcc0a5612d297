"""The extensions that a target declares, and that no rule is about."""

from collections.abc import Iterable

from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.tasks_extension import extensions_in
from mcp_skew.model.profile import Profile
from mcp_skew.oracle.registry import show
from mcp_skew.reference.declaration import declaration


def unchecked_extensions(profiles: Iterable[Profile]) -> list[str]:
    """Their names, fit to be printed. The reference's own means nothing, and fidelity covers its declaration."""
    names: set[str] = set()
    for profile in profiles:
        own = set() if profile.omitted is None else extensions_in(declaration().server["capabilities"])
        for known in profile.by_revision.values():
            names |= extensions_in(known.capabilities) - own - {tasks_extension.NAME}
    return sorted(show(name).strip('"') for name in names)
