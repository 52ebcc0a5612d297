"""Judge traces by the rules, and compare them across targets. No I/O happens here."""
