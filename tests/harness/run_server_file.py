"""Run the server.py that is beside this file when `main` is called, so that one fork server can start many.

With the argument `http` it gives the server a port and prints the URL, as the harness expects of an adapter.
"""

import runpy
import socket
import sys
import threading
import time
from pathlib import Path

import mcp.server  # noqa: F401


def announce(port):
    for _ in range(6000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                print(f"http://127.0.0.1:{port}/mcp", flush=True)
                return
        time.sleep(0.005)


def main():
    if sys.argv[1:] == ["http"]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        sys.argv[1] = str(port)
        threading.Thread(target=announce, args=(port,), daemon=True).start()
    runpy.run_path(str(Path(__file__).with_name("server.py")), run_name="__main__")


if __name__ == "__main__":
    main()
