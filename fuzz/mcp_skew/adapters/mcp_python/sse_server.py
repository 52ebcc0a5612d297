"""The reference server on HTTP+SSE, as the release's own `run` serves it. Importing starts nothing."""

import logging

from listening import Listener
from server import server


def main() -> None:
    # uvicorn would write a line for each request to the output that has the URL.
    logging.getLogger("uvicorn.access").addFilter(lambda record: False)
    Listener().serve_through(lambda: server.run("sse"), "/sse")


if __name__ == "__main__":
    main()
