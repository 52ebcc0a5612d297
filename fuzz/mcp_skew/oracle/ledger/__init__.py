"""The ledger: every clause of the specification that has a keyword, and whether a rule checks it."""
