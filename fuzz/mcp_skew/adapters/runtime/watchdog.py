"""Kill the process groups that the harness leaves behind, however it ends.

Reads ``PGID`` to watch a group and ``-PGID`` to forget it, one a line. Only the harness
holds the other end of stdin, so end of input means that it is gone.
"""

import contextlib
import os
import signal
import sys


def main() -> None:
    groups: set[int] = set()
    for line in sys.stdin.buffer:
        number = int(line)
        if number > 0:
            groups.add(number)
        else:
            groups.discard(-number)
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    main()
