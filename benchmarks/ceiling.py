"""Playing and judging, against a bare loop that sends the same messages and knows which will be answered.

Both get the random search's lone messages, lawful and broken, drawn beforehand, and both follow an
unanswered one with a barrier, which is not counted. Those are left out that
a bare loop cannot play: a handshake, a call that asks something back, and what outlasts its reply.
"""

import math
import os
import signal
import socket
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from spying import serving

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.case.headers import SESSION, standard_headers
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import REVISIONS, is_modern
from mcp_skew.execution.worker import Worker
from mcp_skew.model.variant import Role, Transport
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch, generate
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.plan import Plan
from mcp_skew.search.screening import ScreeningJob, screen
from mcp_skew.search.startup import start_target
from mcp_skew.targets import Launcher, parse_target

Script = Sequence[tuple[Send, int]]
"""Each message, with the number of lines that come back."""

_LASTING = ("initialize", "logging/setLevel", "subscriptions/listen")
_ROUNDS = 3
_MOST_SECONDS = 30


async def compare(name: str, transport: Transport, count: int) -> tuple[float, float, float]:
    """Messages a second on one connection at a time, on two at once, and in the bare loop.

    They take turns, each playing the last legacy revision and the modern one.
    """
    worker = Worker()
    (target,) = (await start_target(worker, Plan((parse_target(name),), transports=(transport,)))).variants
    runner, bare_loop = worker.runner(target), _bare_http if transport is Transport.HTTP else _bare_stdio
    rehearsed = [await _rehearse(runner, revision, count) for revision in REVISIONS[-2:]]

    async def seconds_for(*lanes: Lane) -> float:
        await runner.release()
        began = time.monotonic()
        await screen(worker, ScreeningJob(target, lanes, part=0, keeps_outcomes=False, seconds=math.inf))
        return time.monotonic() - began

    one = two = bare = 0.0
    for _ in range(_ROUNDS):
        two += await seconds_for(*(lane for lane, _ in rehearsed))
        for lane, script in rehearsed:
            one += await seconds_for(lane)
            bare += bare_loop(target, lane.revision, script)
    await worker.close()
    sent = _ROUNDS * sum(len(lane.entries) for lane, _ in rehearsed)
    return sent / one, sent / two, sent / bare


async def _rehearse(runner: CaseRunner, revision: str, count: int) -> tuple[Lane, Script]:
    lane, script = Lane(revision), []
    for drawn in generate(Batch(revision, (0, 0), count), [runner.target]):
        if (case := runner.target.adapted(drawn)) is None or not _is_lone_message(case):
            continue
        played = await runner.play(case, careful=True)
        exchanges, lines = played.view.exchanges, len(played.trace.sent_by(Role.SERVER))
        if len(exchanges) == 1 or all(one.batched for one in exchanges):
            lane.entries.append(Entry((0, len(lane.entries)), drawn))
            script.append((case.sends[0], lines))
            # Only a later reply shows that the server has read a message that it does not answer.
            script += [] if lines else [(Send.json(messages.harmless(revision)), 1)]
    return lane, script


def _is_lone_message(case: Case) -> bool:
    step, plain = case.steps[0], len(case.steps) == 1 and case.handshake and case.capabilities == b"{}"
    if not plain or not isinstance(step, Send) or step != Send(step.data) or not step.data:
        return False
    return get(step.message, "method") not in _LASTING


def _opening(revision: str) -> Script:
    if is_modern(revision):
        return [(Send.json(messages.harmless(revision)), 1)]
    return [
        (Send.json(messages.initialize(revision)), 1),
        (Send.json(messages.envelope("notifications/initialized")), 0),
    ]


def _bare_stdio(target: ProbedTarget, revision: str, script: Script) -> float:
    with Launcher(target.prepared.launch()) as launcher:
        process = launcher.start()
        for pipe in (process.stdin, process.stdout):
            os.set_blocking(pipe, True)
        with (
            open(process.stdin, "wb", closefd=False) as to,
            open(process.stdout, "rb", closefd=False) as back,
        ):
            began = time.monotonic()
            # A line that does not come would block the loop for good.
            signal.alarm(_MOST_SECONDS)
            for step, lines in (*_opening(revision), *script):
                to.write(step.data + b"\n")
                to.flush()
                for _ in range(lines):
                    assert back.readline()
            signal.alarm(0)
            return time.monotonic() - began


def _bare_http(target: ProbedTarget, revision: str, script: Script) -> float:
    catalog = target.profile.by_revision[revision].catalog
    with serving(target.prepared) as url:
        address = urlsplit(url)
        link = socket.create_connection((address.hostname, address.port), 5)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session: list[tuple[str, str]] = []

        def request(step: Send) -> bytes:
            headers = [("Host", address.netloc), ("Content-Length", len(step.data)), *session]
            headers += standard_headers(revision, step.message, catalog)
            head = "".join(f"{name}: {value}\r\n" for name, value in headers)
            return f"POST {address.path} HTTP/1.1\r\n{head}\r\n".encode("latin-1") + step.data

        for step, _ in _opening(revision):
            if given := _exchange(link, request(step)).partition(b"mcp-session-id: ")[2].split()[:1]:
                session[:] = [(SESSION, given[0].decode())]
        requests = [request(step) for step, _ in script]
        began = time.monotonic()
        for one in requests:
            _exchange(link, one)
        link.close()
        return time.monotonic() - began


def _exchange(link: socket.socket, request: bytes) -> bytes:
    link.sendall(request)
    response = b""
    while chunk := link.recv(2**16):
        response += chunk
        head, ended, body = response.partition(b"\r\n\r\n")
        length = head.partition(b"content-length: ")[2].split()[:1]
        if ended and (len(body) >= int(length[0]) if length else body.endswith(b"0\r\n\r\n")):
            return head
    raise ConnectionError(request)
