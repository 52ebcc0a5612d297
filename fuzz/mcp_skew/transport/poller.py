"""Wait on the pipes and sockets of one connection, and count only the time that the target had."""

import os
import selectors
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

import anyio

# Larger than a TLS record, so that none is left half read where the selector cannot see it.
_CHUNK = 2**16
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
# A wait shorter than this is only a guess at silence anyway, and not worth reading /proc for.
_WORTH_WATCHING = 0.02


@dataclass(eq=False)
class Stream:
    """A non-blocking pipe or socket, with what has yet to be written to it."""

    file: int | socket.socket
    readable: bool = True
    unwritten: bytearray = field(default_factory=bytearray)

    def read(self) -> bytes | None:
        """None if nothing has come, and empty if nothing more will."""
        try:
            return os.read(self.file, _CHUNK) if isinstance(self.file, int) else self.file.recv(_CHUNK)
        except _NOT_YET:
            return None
        except OSError:
            return b""

    def flush(self) -> None:
        try:
            file, data = self.file, self.unwritten
            del data[: os.write(file, data) if isinstance(file, int) else file.send(data)]
        except _NOT_YET:
            pass
        except OSError:
            # The peer has gone, or refuses the rest. What it said before that is still there to read.
            self.unwritten.clear()

    def close(self) -> None:
        """Pipes are left to the process that they belong to."""
        if not isinstance(self.file, int):
            self.file.close()


class Poller:
    """anyio waits on one descriptor at a time, so the streams sit behind a selector, which is one itself."""

    def __init__(self, pid: int | None = None) -> None:
        """`pid` is the target's process, if it is ours to watch."""
        self.elapsed = 0.0
        """How long the last wait took, less any time that the target was kept off the processor."""
        self.target_was_busy = False
        self._pid = pid
        self._selector = selectors.DefaultSelector()
        self._watched: dict[Stream, int] = {}

    def watch(self, stream: Stream) -> Stream:
        """Call it again after changing whether the stream is readable or has bytes to write."""
        events = selectors.EVENT_READ * stream.readable | selectors.EVENT_WRITE * bool(stream.unwritten)
        if events != self._watched.get(stream, 0):
            if self._watched.pop(stream, 0):
                self._selector.unregister(stream.file)
            if events:
                self._selector.register(stream.file, self._watched.setdefault(stream, events), stream)
        return stream

    def forget(self, stream: Stream) -> None:
        stream.readable = False
        stream.unwritten.clear()
        self.watch(stream)

    def write(self, stream: Stream, data: bytes) -> None:
        """Write what fits now. The rest goes during later waits."""
        stream.unwritten += data
        stream.flush()
        self.watch(stream)

    async def wait(self, seconds: float) -> list[Stream]:
        """The streams that have something to read, as soon as any stream is ready."""
        began, watched = monotonic(), self._pid is not None and seconds >= _WORTH_WATCHING
        ready = await self._select(min(seconds / 20, 0.01) if watched else seconds)
        starved, self.target_was_busy = 0.0, False
        if self._pid and watched and not ready:
            before = _thread_times(self._pid)
            ready = await self._select(seconds - (monotonic() - began))
            for thread, (ran, queued) in _thread_times(self._pid).items():
                ran_before, queued_before = before.get(thread, (0, 0))
                starved = max(starved, queued - queued_before)
                self.target_was_busy |= ran - ran_before > seconds / 20
        took = monotonic() - began
        # If we woke late, there is no telling how early the bytes came, and more may be behind them.
        most = seconds / 2 if ready and took > seconds else seconds
        self.elapsed = min(max(took - starved, took / 10), most)
        for key, events in ready:
            if events & selectors.EVENT_WRITE:
                self.write(key.data, b"")
        return [key.data for key, events in ready if events & selectors.EVENT_READ]

    def processor_seconds(self) -> float | None:
        """How long the target's threads and children have run so far. None where that cannot be seen."""
        times = _thread_times(self._pid) if self._pid else {}
        return sum(ran for ran, _ in times.values()) if times else None

    async def _select(self, seconds: float) -> list[tuple[selectors.SelectorKey, int]]:
        with anyio.move_on_after(seconds):
            await anyio.wait_readable(self._selector.fileno())
        # Asked even if the time ran out, as this process may have been the one that was held up.
        return self._selector.select(0)

    def close(self) -> None:
        self._selector.close()


def _thread_times(pid: int) -> dict[str, tuple[float, float]]:
    """For each thread of a process and its descendants, seconds on a processor and queued for one. Linux only."""
    times = {}
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            ran, queued, _ = (thread / "schedstat").read_bytes().split()
            times[thread.name] = (int(ran) / 1e9, int(queued) / 1e9)
            for child in (thread / "children").read_bytes().split():
                times |= _thread_times(int(child))
    return times
