"""The mode `low-level` on `fastmcp`: the ordinary reference, with small pages. Importing starts nothing.

It has no tasks, as each release with pages needs another package for them.
"""

import sys

from server import build

# isort: split
# Importing `server` has put the other family's folder within reach.
import sdk_compat as sdk

PAGE_SIZE = 3

server = build(list_page_size=PAGE_SIZE) if sdk.takes(sdk.Server, "list_page_size") else None
"""None on a release that lacks the mode."""


def main() -> None:
    """Serve stdio until it closes."""
    if server is None:
        sys.exit("unsupported")
    sdk.run_stdio(server)


if __name__ == "__main__":
    main()
