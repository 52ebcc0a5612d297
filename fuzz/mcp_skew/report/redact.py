"""Take secrets out of a report, before any of it is printed or written.

The walk knows no class's fields, so one that is added later is covered from the start.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from itertools import count
from typing import Any, Final
from urllib.parse import quote, quote_plus

from hypothesis_mcp.case import TRANSPORTS
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.report import Report
from mcp_skew.oracle import compare
from mcp_skew.oracle.rules import RULES
from mcp_skew.targets.addresses import HIDDEN

SHORTEST: Final = 6
"""Shorter values, such as `1`, `true` and `debug`, turn up everywhere by chance, and are left."""
# The least of a secret that is hidden where an ellipsis shows that it was cut.
_SHORTEST_CUT = 3
_CUT = re.compile(r"\.\.\.|…|$", re.MULTILINE)


def redacted(report: Report, secrets: Iterable[str]) -> Report:
    redactor = Redactor(secrets)
    if not redactor.forms:
        return report
    # Names are keys, so two that differ only in a secret must stay apart.
    for target in report.targets:
        name = redactor.text(target.name)
        numbered = (name if number == 1 else f"{name} ({number})" for number in count(1))
        redactor.names[target.name] = next(one for one in numbered if one not in redactor.names.values())
    clean: Report = redactor.walk(report)
    return clean


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._public = {*REVISIONS, *METHODS, *RULES, compare.RULE, *Verdict, *TRANSPORTS}
        self._public |= {"jsonrpc", "server", "client", "confirmed", "unconfirmed", "script"}
        # Our own words are no secret, and hiding them would corrupt the report.
        values = {
            part
            for secret in secrets
            for part in _parts(secret)
            if len(part) >= SHORTEST and not any(part in word for word in self._public)
        }
        self.forms = {form for value in values for form in _forms(value)}
        self.names: dict[str, str] = {}

    def walk(self, value: Any) -> Any:
        match value:
            case Enum() | Cause():  # A cause is what an id is made of, and holds no text from a target.
                return value
            case str():
                return self.names.get(value) or self.text(value)
            case bytes():
                return self.text(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            case dict():
                return {self.walk(key): self.walk(item) for key, item in value.items()}
            case tuple() if hasattr(value, "_fields"):
                return type(value)(*map(self.walk, value))
            case tuple() | list() | set() | frozenset():
                return type(value)(map(self.walk, value))
        if is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in fields(value) if field.init and field.name != "cite"]
            return replace(value, **{name: self.walk(getattr(value, name)) for name in names})
        return value

    def text(self, text: str) -> str:
        if text in self._public:
            return text
        # All spans are found before any is replaced, as secrets can overlap.
        pieces, done = [], 0
        for start, end in sorted(span for form in self.forms for span in _spans(text, form)):
            if start >= done:
                pieces += [text[done:start], HIDDEN]
            done = max(done, end)
        return "".join([*pieces, text[done:]])


def _parts(secret: str) -> Iterator[str]:
    """A server may repeat only a part: the token after a scheme, one cookie, or one line of a key."""
    yield secret
    yield from (line.strip() for line in secret.splitlines())
    if scheme := re.fullmatch(r"[\w-]+ +(\S+)", secret):
        yield scheme[1]
    yield from re.findall(r"(?:^|; *)[\w.-]+=([^;=][^;]*)", secret)
    yield from re.findall(r"://[^/:\s]*:([^/\s]+)@", secret)


def _forms(value: str) -> set[str]:
    data = os.fsencode(value)
    encoded = {quote(data), quote(data, safe=""), quote_plus(data)}
    forms = {value, repr(value)[1:-1], repr(data)[2:-1], *encoded}
    forms |= {re.sub(r"%..", lambda escape: escape[0].lower(), form) for form in encoded}
    for _ in range(2):  # A tool's text is often JSON within JSON.
        forms |= {json.dumps(form, ensure_ascii=only)[1:-1] for form in forms for only in (True, False)}
    return forms | {form.replace("/", "\\/") for form in forms}


def _spans(text: str, form: str) -> Iterator[tuple[int, int]]:
    """Where the form is, whole or cut short at either end."""
    head, tail = form[:_SHORTEST_CUT], form[-_SHORTEST_CUT:]
    if head not in text and tail not in text:
        return
    yield from (match.span() for match in re.finditer(re.escape(form), text))
    for cut in _CUT.finditer(text):
        start, end = cut.span()
        least = _SHORTEST_CUT if cut[0] else SHORTEST
        # A cut through a character leaves its first bytes, as escapes.
        torn = re.search(r"(?:\\x[c-f].)(?:\\x[89ab].){0,2}\Z", text[max(0, start - 12) : start])
        stop = start - len(torn[0]) if torn else start
        for size in range(least, len(form)):
            if text.endswith(form[:size], 0, stop):
                yield stop - size, start
            if cut[0] and text.startswith(form[-size:], end):
                yield end, end + size
