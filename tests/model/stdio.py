"""Serve the model over stdio. MODEL_VARIANT and MODEL_FAULT name its options and its fault."""

import json
import os
import sched
import select
import sys

from model.conversation_faults import FAULTS
from model.core import VARIANTS, Connection, read


def write(message):
    sys.stdout.buffer.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
    sys.stdout.buffer.flush()


def main():
    fault = os.environ.get("MODEL_FAULT")
    options = VARIANTS[os.environ.get("MODEL_VARIANT", "dual-era")]
    timers = sched.scheduler()
    connection = Connection(
        write,
        options,
        FAULTS[fault] if fault else None,
        lambda seconds, action: timers.enter(seconds, 0, action),
    )
    if rewire := getattr(connection.fault, "rewire", None):
        rewire(connection)
    unfinished = b""
    while True:
        if not select.select([0], [], [], timers.run(blocking=False))[0]:
            continue
        if not (chunk := os.read(0, 1 << 20)):
            return connection.close()
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            connection.receive(read(line))


if __name__ == "__main__":
    main()
