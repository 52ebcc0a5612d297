"""Move a player's bytes to and from a target."""
