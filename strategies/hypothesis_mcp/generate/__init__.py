"""Generate cases: a fixed sweep, Hypothesis strategies and mutations."""
