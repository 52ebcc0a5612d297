"""The values that the layers pass to each other. No I/O happens here."""
