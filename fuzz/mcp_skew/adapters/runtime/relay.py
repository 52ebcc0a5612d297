"""The "server" that a reference client launches: it joins its stdin and stdout to a Unix socket.

    python -I -S relay.py SOCKET

The harness plays the server on the other end. The relay ends, with status 0, when the harness hangs up.
It is started for every connection, so it imports only modules that are written in C.
"""

import _socket
import _thread
import posix
import select
import sys

CHUNK = 2**20
# How long a client has to make room for a server's last words.
LAST_CHANCE_MS = 1000


def upstream(peer: _socket.socket) -> None:
    try:
        while chunk := posix.read(0, CHUNK):
            peer.sendall(chunk)
        peer.shutdown(_socket.SHUT_WR)
    except OSError:
        return  # The harness hung up, which the other direction notices too.


def deliver(peer: _socket.socket, chunk: bytes) -> None:
    """Write to a client that may have stopped reading: a full pipe must not hide the harness's hang-up."""
    waiting = select.poll()
    waiting.register(1, select.POLLOUT)
    waiting.register(peer, select.POLLHUP)
    client = select.poll()
    client.register(1, select.POLLOUT)
    while chunk:
        try:
            chunk = chunk[posix.write(1, chunk) :]
        except BlockingIOError:
            if 1 not in dict(waiting.poll()) and not client.poll(LAST_CHANCE_MS):
                raise BrokenPipeError from None


def downstream(peer: _socket.socket) -> None:
    posix.set_blocking(1, False)
    try:
        while chunk := peer.recv(CHUNK):
            deliver(peer, chunk)
    except ConnectionError:
        return  # One side is gone.


def main() -> None:
    peer = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    peer.connect(sys.argv[1])
    # A thread for each direction, so that neither waits on the other's reader.
    _thread.start_new_thread(upstream, (peer,))
    downstream(peer)
    posix._exit(0)


if __name__ == "__main__":
    main()
