"""Compare two listings of tools or prompts by what their schemas mean. docs/reference/schema-changes.md has the grades.

`nodes` reads a schema, `arms` flattens it, `walk` compares two side by side, `witnesses` settles what
the walk claims, and `schemas` grades it. `items` does the rest of a listing.
"""

from mcp_skew.oracle.listings.change import ListingChange
from mcp_skew.oracle.listings.items import COMPARED, listing_changes
from mcp_skew.oracle.listings.schemas import schema_changes

__all__ = ["COMPARED", "ListingChange", "listing_changes", "schema_changes"]
