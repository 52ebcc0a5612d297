"""Campaigns: where cases come from, and how the work on them is spread."""
