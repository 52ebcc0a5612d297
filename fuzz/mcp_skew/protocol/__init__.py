"""Play a case as a state machine over bytes and time. No I/O happens here."""
