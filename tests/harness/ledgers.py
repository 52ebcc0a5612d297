"""A ledger with one clause of each kind, so that tests of the counts do not change with the real one."""

from mcp_skew.oracle.ledger import tally
from mcp_skew.oracle.ledger.entries import parse

OLD, NEW = "2025-06-18", "2025-11-25"
CLAUSES = [
    'keyword = "MUST"\nbinds = "both"\nrules = ["ping-empty"]',
    'keyword = "MUST NOT"\nbinds = "server"\nrules = ["id-echoed"]\nin_part = "Not all."',
    'keyword = "MUST"\nbinds = "server"\ntransport = "http"\nrules = ["envelope-valid"]',
    'keyword = "REQUIRED"\nbinds = "server"\nnot_visible = "It is inside."',
    'keyword = "MUST"\nbinds = "server"',
    'keyword = "MUST"\nbinds = "host"',
    'keyword = "MUST"\nbinds = "server"\ntransport = "sse"',
    'keyword = "SHOULD"\nbinds = "server"\nrules = ["tool-names"]',
]


def use_small_ledger(monkeypatch):
    tables = (f'[[clause]]\ntext = ""\nat."{OLD} to {NEW}" = "a#b"\n{one}\n' for one in CLAUSES)
    group = parse('title = ""\n' + "".join(tables))
    monkeypatch.setattr(tally, "entries", lambda: group.entries)
