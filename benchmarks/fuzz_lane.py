"""One fuzzing process for fuzzing.py, run in the fuzzing environment: MODE SEED CPU_SECONDS."""

import os
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import atheris

from hypothesis_mcp.case import Case
from mcp_skew.inprocess.target import FLAGS, AtherisTarget
from mcp_skew.search.batches import Batch, generate
from mcp_skew.store.fuzz_inputs import MAX_BYTES, to_bytes


def main(mode: str, seed: str, seconds: str) -> None:
    target = AtherisTarget("mcp", "stdio", atheris)
    executions, began = 0, time.process_time()

    def counted(played: object, runner: object) -> None:
        nonlocal executions
        executions += 1
        # CPU time, so that whatever else the machine is doing favours no mode.
        if (spent := time.process_time() - began) > float(seconds):
            print(executions, spent, flush=True)
            os._exit(0)

    target.judged = counted
    argv = [sys.argv[0], f"-seed={seed}", *FLAGS]
    if mode == "guided":
        atheris.Setup(
            argv, target.test_one_input, custom_mutator=target.mutate, custom_crossover=target.cross
        )
    elif mode == "blind":
        streams = [generate(Batch(r, (int(seed), 0)), [target.target]) for r in target.revisions]
        cases: Iterator[Case] = chain(
            target.unplayed, (next(s) for _ in iter(int, 1) for s in streams for _ in range(50))
        )
        atheris.Setup(
            argv, target.test_one_input, custom_mutator=lambda *_: to_bytes(next(cases))[:MAX_BYTES]
        )
    else:
        # The same seeds, as the bytes that go on the wire, under libFuzzer's own mutations.
        for number, case in enumerate(target.seeds):
            lines = b"\n".join(step.data for step in case.sends)
            Path(str(number)).write_bytes(bytes([target.revisions.index(case.revision)]) + lines)
        atheris.Setup([*argv, "."], target.test_one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
