"""A saved case as one test for each target."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from mcp_skew.pytest_plugin.targets import PytestTarget
from mcp_skew.report.text import inert
from mcp_skew.search.replay import replay_one
from mcp_skew.store import corpus
from mcp_skew.textfiles import UnreadableFile


class CaseFile(pytest.File):
    def __init__(self, *, targets: list[PytestTarget], **node: Any) -> None:
        super().__init__(**node)
        self._targets = targets
        self.add_marker("skew")

    def collect(self) -> Iterator[pytest.Item]:
        try:
            saved = corpus.CaseFile(self.path, corpus.load(self.path))
        except UnreadableFile as error:
            # An error in collection would keep every other test from running.
            yield Damaged.from_parent(self, name="readable", cause=str(error))
            return
        for one in self._targets:
            yield Replay.from_parent(self, name=f"{self.path.stem}[{one.name}]", saved=saved, target=one)


class _Item(pytest.Item):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Damaged(_Item):
    def __init__(self, *, cause: str, **node: Any) -> None:
        super().__init__(**node)
        self._cause = cause

    def runtest(self) -> None:
        pytest.fail(inert(self._cause), pytrace=False)


class Replay(_Item):
    def __init__(self, *, saved: corpus.CaseFile, target: PytestTarget, **node: Any) -> None:
        super().__init__(**node)
        self._saved, self._target = saved, target

    def runtest(self) -> None:
        case = self._saved.record.case
        variant = self._target.variant(case.transport, generating=False, role=case.role)
        one = self._target.call(lambda: replay_one(self._target.runner(variant), self._saved))
        safe = self._target.safe
        if one.failed:
            lines = [f"{one.status}: {one.why_it_fails}"]
            lines += [f"  {word:<6}{text}" for word, text in one.seen.exchange]
            if one.cite:
                lines.append(f"  spec  {one.cite}")
            pytest.fail(safe("\n".join(lines)), pytrace=False)
        if one.status == "not applicable":
            pytest.skip(safe(one.seen.detail))
        if one.status == "still fails":
            pytest.xfail(safe(one.seen.detail))
