"""Play a Case on a target as raw bytes, and return a Transcript."""
