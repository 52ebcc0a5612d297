"""The mode `low-level` on `fastmcp`: the ordinary reference, with small pages. Importing starts nothing.

It has tasks only if their package is installed too, as it is for a target such as `fastmcp[tasks]`.
"""

import sys

from server import build

# isort: split
# Importing `server` has put the other family's folder within reach.
import sdk_compat as sdk
import tasks

PAGE_SIZE = 3

server = build(list_page_size=PAGE_SIZE) if sdk.takes(sdk.Server, "list_page_size") else None
"""None on a release that lacks the mode."""
if server is not None and tasks.IS_INSTALLED:
    tasks.add_to(server)


def main() -> None:
    """Serve stdio until it closes."""
    if server is None:
        sys.exit("unsupported")
    sdk.run_stdio(server)


if __name__ == "__main__":
    main()
