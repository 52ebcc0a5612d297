"""Judge transcripts by the rule book, and compare them across targets. No I/O happens here."""
