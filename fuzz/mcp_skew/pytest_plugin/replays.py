"""A saved case as one test for each target."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from mcp_skew.execution.workers import bench_for
from mcp_skew.pytest_plugin.targets import Contender
from mcp_skew.report.replays import why_it_fails
from mcp_skew.report.text import inert
from mcp_skew.search.replay import replay_one
from mcp_skew.store import corpus
from mcp_skew.textfiles import UnreadableFile


class CaseFile(pytest.File):
    def __init__(self, *, contenders: list[Contender], **node: Any) -> None:
        super().__init__(**node)
        self._contenders = contenders
        self.add_marker("skew")

    def collect(self) -> Iterator[pytest.Item]:
        try:
            saved = corpus.Saved(self.path, corpus.load(self.path))
        except UnreadableFile as error:
            # An error in collection would keep every other test from running.
            yield Damaged.from_parent(self, name="readable", cause=str(error))
            return
        for one in self._contenders:
            yield Replay.from_parent(self, name=f"{self.path.stem}[{one.name}]", saved=saved, contender=one)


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
    def __init__(self, *, saved: corpus.Saved, contender: Contender, **node: Any) -> None:
        super().__init__(**node)
        self._saved, self._contender = saved, contender

    def runtest(self) -> None:
        case = self._saved.record.case
        subject = self._contender.subject(case.transport, generating=False, role=case.role)
        one, safe = replay_one(bench_for(subject), self._saved), self._contender.safe
        if one.failed:
            lines = [f"{one.status}: {why_it_fails(one)}"]
            lines += [f"  {word:<6}{text}" for word, text in one.seen.exchange]
            if cite := (one.seen.sighting.cite if one.seen.sighting else one.record.cite):
                lines.append(f"  spec  {cite}")
            pytest.fail(safe("\n".join(lines)), pytrace=False)
        if one.status == "not applicable":
            pytest.skip(safe(one.seen.detail))
        if one.status == "still fails":
            pytest.xfail(safe(one.seen.detail))
