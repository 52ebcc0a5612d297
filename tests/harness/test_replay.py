from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from harness import campaigns
from harness.campaigns import unruly
from hypothesis_mcp.case import Pause, messages
from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import local_workers
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.search import replay
from mcp_skew.search.startup import start_target
from mcp_skew.store.corpus import CaseFile

pytestmark = pytest.mark.live

PING = messages.single("2024-11-05", messages.harmless("2024-11-05"))
PAUSED = replace(PING, steps=(Pause(1), *PING.steps))
FILES = [CaseFile(Path(f"{n}.json"), SavedCase(case)) for n, case in enumerate([PAUSED, PING, PING] * 2)]


def test_a_case_with_a_pause_has_its_worker_to_itself(monkeypatch):
    replay_one, running, company = replay.replay_one, set(), set()

    async def watched(runner, file, trusting):
        running.add(file.path)
        if len(running) > 1:
            company.update(running)
        try:
            return await replay_one(runner, file, trusting=trusting)
        finally:
            running.remove(file.path)

    async def replayed():
        worker = Worker()
        try:
            (target,) = (await start_target(worker, campaigns.plan(unruly("quiet")))).variants
            return await replay._replay(worker, (target, FILES, True))
        finally:
            await worker.close()

    monkeypatch.setattr(replay, "replay_one", watched)
    replays, _ = anyio.run(replayed)
    assert [one.seen.state for one in replays] == ["passes"] * len(FILES)
    assert company == {file.path for file in FILES if file.saved.case == PING}


def test_a_replay_counts_every_process_that_it_starts(tmp_path):
    with local_workers(2) as workers:
        report = replay.replay(campaigns.plan(unruly("leaves-children", tmp_path)), FILES, workers)
    # Each process writes down its own id and its child's.
    assert report.targets[0].counts.starts == len((tmp_path / "pids").read_text().split()) / 2 > len(FILES)
