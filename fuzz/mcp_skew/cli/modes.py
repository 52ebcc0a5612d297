"""Check --mode against the adapters, before anything is built."""

from collections.abc import Sequence

from mcp_skew.cli.common import UsageError
from mcp_skew.model.variant import ALL_MODES, AUTH_MODE, DEFAULT_MODE, Role
from mcp_skew.search.plan import Plan
from mcp_skew.targets import OnSdk, PreparedTarget, families
from mcp_skew.targets.prepared import PROTECTED_SERVER
from mcp_skew.targets.python.launching import HTTP_MODES


def check(modes: Sequence[str], plan: Plan, roles: Sequence[Role]) -> None:
    """Refuse a name that is no mode's, and a choice of modes that leaves nothing to test."""
    is_users = [isinstance(target, PreparedTarget) for target in plan.targets]
    has_sdk = not (any(is_users) if plan.is_gate else all(is_users))
    adapters = families.adapters() if has_sdk else []
    if any(isinstance(target, OnSdk) for target in plan.targets):
        adapters = [one for one in adapters if one.mode in HTTP_MODES]
    are_urls = [isinstance(one, PreparedTarget) and PROTECTED_SERVER in one.launches for one in plan.targets]
    has_urls = all(are_urls) if plan.is_gate else any(are_urls)
    known = [ALL_MODES, *sorted({DEFAULT_MODE, *[AUTH_MODE] * has_urls, *(one.mode for one in adapters)})]
    if unknown := [mode for mode in modes if mode not in known]:
        raise UsageError(f"these targets have no mode {unknown[0]!r}; known: {', '.join(known)}")
    if not modes or {ALL_MODES, DEFAULT_MODE} & {*modes}:
        return
    if any(
        own and not (is_url and AUTH_MODE in modes) for own, is_url in zip(is_users, are_urls, strict=True)
    ):
        raise UsageError(
            f"your own server has only the mode {DEFAULT_MODE}, and under --url also {AUTH_MODE}; "
            f"add --mode {DEFAULT_MODE}"
        )
    if not has_sdk:
        return
    fitting = [one for one in adapters if one.mode in modes and one.role in roles]
    if not fitting:
        raise UsageError(f"no reference {' or '.join(roles)} has the mode {' or '.join(modes)}")
    if not plan.any_transport and all(one.transport not in plan.transports for one in fitting):
        raise UsageError(
            f"the mode {fitting[0].mode} exists only over {fitting[0].transport}; drop --transport"
        )
