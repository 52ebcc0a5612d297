"""Serve the model over stdio. MODEL_VARIANT and MODEL_FAULT name its options and its fault."""

import json
import os
import sched
import select
import sys
import time

from model.core import VARIANTS, Connection, read
from model.form_faults import FAULTS


class Server:
    """Bytes in through `feed`, and out through `write`."""

    def __init__(self, fault, variant, write, later):
        def send(message):
            write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")

        self.connection = Connection(send, VARIANTS[variant], FAULTS[fault] if fault else None, later)
        self._unfinished = b""
        if rewire := getattr(self.connection.fault, "rewire", None):
            rewire(self.connection)

    def feed(self, chunk):
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            self.connection.receive(read(line))


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main():
    fault, variant = os.environ.get("MODEL_FAULT"), os.environ.get("MODEL_VARIANT", "dual-era")
    timers = sched.scheduler()
    server = Server(fault, variant, write, lambda seconds, action: timers.enter(seconds, 0, action))
    while True:
        if not select.select([0], [], [], timers.run(blocking=False))[0]:
            continue
        if not (chunk := os.read(0, 1 << 20)):
            break
        server.feed(chunk)
    server.connection.close()
    time.sleep(server.connection.exit_delay)


if __name__ == "__main__":
    main()
