"""Tell the watchdog process which process groups must not outlive this process.

A group is forgotten in the same step in which its leader is reaped, so the watchdog
never holds an id that could have been given to a stranger.
"""

import os
import subprocess
import sys
import threading

from mcp_skew.targets.families import ADAPTERS


class _Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe = -1

    def start(self) -> None:
        """Call before starting a child, so that watching it takes only a write."""
        with self._lock:
            if self._process is not None and self._process.poll() is None:
                return
            self._hang_up()
            read, self._pipe = os.pipe()
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", str(ADAPTERS / "runtime" / "watchdog.py")],
                    stdin=read,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    start_new_session=True,
                )
            finally:
                os.close(read)
            for group in self._groups:
                self._send(group)

    def watch(self, group: int) -> None:
        with self._lock:
            self._groups.add(group)
            self._send(group)

    def forget(self, group: int) -> None:
        with self._lock:
            if group in self._groups:
                self._groups.remove(group)
                self._send(-group)

    def disown(self) -> None:
        """In a fork of the harness: holding the parent's pipe would hide the parent's death."""
        self._hang_up()
        self._lock = threading.Lock()
        self._groups = set()

    def _send(self, number: int) -> None:
        try:
            os.write(self._pipe, b"%d\n" % number)
        except BrokenPipeError:
            return  # Someone killed it; the next start() tells a new one everything.

    def _hang_up(self) -> None:
        if self._pipe >= 0:
            os.close(self._pipe)
        if self._process is not None:
            self._process.poll()  # In a fork, this learns that it is not ours to wait for.
        self._process, self._pipe = None, -1


WATCHDOG = _Watchdog()
os.register_at_fork(after_in_child=WATCHDOG.disown)
