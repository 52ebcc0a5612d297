"""Serve the model over stdio. MODEL_VARIANT and MODEL_FAULT name its options and its fault."""

import json
import os
import sys

from model.core import VARIANTS, Connection, read
from model.faults import FAULTS


def write(message):
    sys.stdout.buffer.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
    sys.stdout.buffer.flush()


def main():
    fault = os.environ.get("MODEL_FAULT")
    options = VARIANTS[os.environ.get("MODEL_VARIANT", "dual-era")]
    connection = Connection(write, options, FAULTS[fault] if fault else None)
    for line in sys.stdin.buffer:
        if line.strip():
            connection.receive(read(line))


if __name__ == "__main__":
    main()
