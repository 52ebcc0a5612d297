"""Playing and judging, against a bare loop that sends the same messages and knows which will be answered.

Both get the random search's lone messages, lawful and broken, drawn beforehand, and both follow an
unanswered one with a barrier, which is not counted. Those are left out that
a bare loop cannot play: a handshake, a call that asks something back, and what outlasts its reply.
"""

import os
import socket
import time
from collections.abc import Sequence

from mcp_skew.transport.http_server import Host, over_http

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.case.headers import SESSION, standard_headers
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import REVISIONS, is_modern
from mcp_skew.execution.workers import runner_for
from mcp_skew.model.report import Plan
from mcp_skew.runner.case_runner import ProbedTarget
from mcp_skew.search.batches import Batch, generate, search
from mcp_skew.search.startup import start_target
from mcp_skew.targets import Launcher, parse_target

Script = Sequence[tuple[Send, int]]
"""Each message, with the number of lines that come back."""

_LASTING = ("initialize", "logging/setLevel", "subscriptions/listen")
_ROUNDS = 3


def compare(target: str, transport: str, count: int) -> tuple[float, float]:
    """Messages a second for each, over the last legacy revision and the modern one, in alternating rounds."""
    (subject,) = start_target(Plan((parse_target(target),), transports=(transport,))).subjects
    sent, played, bare = 0, 0.0, 0.0
    for revision in REVISIONS[-2:]:
        cases, script = _rehearse(subject, revision, count)
        for _ in range(_ROUNDS):
            began = time.monotonic()
            search(Batch((subject,), revision, given=tuple(cases)))
            played += time.monotonic() - began
            bare += (_bare_http if transport == "http" else _bare_stdio)(subject, revision, script)
            sent += len(cases)
    runner_for(subject).close()
    return sent / played, sent / bare


def _rehearse(subject: ProbedTarget, revision: str, count: int) -> tuple[list[Case], Script]:
    runner, cases, script = runner_for(subject), [], []
    for case in filter(None, map(runner.adapted, generate(Batch((subject,), revision, (0, 0), count)))):
        step = case.steps[0]
        plain = len(case.steps) == 1 and case.handshake and case.capabilities == b"{}"
        if not plain or not isinstance(step, Send) or step != Send(step.data) or not step.data:
            continue
        if get(step.message, "method") not in _LASTING:
            dialogue = runner.shared(case).view
            dialogue = dialogue if dialogue.lines else runner.shared(case, careful=True).view
            if len(dialogue.exchanges) == 1 or all(one.batched for one in dialogue.exchanges):
                cases.append(case)
                script.append((step, len(dialogue.lines)))
                # Only a later reply shows that the server has read a message that it does not answer.
                script += [] if dialogue.lines else [(Send.json(messages.harmless(revision)), 1)]
    return cases, script


def _opening(revision: str) -> Script:
    if is_modern(revision):
        return [(Send.json(messages.harmless(revision)), 1)]
    return [
        (Send.json(messages.initialize(revision)), 1),
        (Send.json(messages.envelope("notifications/initialized")), 0),
    ]


def _bare_stdio(subject: ProbedTarget, revision: str, script: Script) -> float:
    with Launcher(subject.prepared) as launcher:
        process = launcher.start()
        for pipe in (process.stdin, process.stdout):
            os.set_blocking(pipe, True)
        with (
            open(process.stdin, "wb", closefd=False) as to,
            open(process.stdout, "rb", closefd=False) as back,
        ):
            began = time.monotonic()
            for step, lines in (*_opening(revision), *script):
                to.write(step.data + b"\n")
                to.flush()
                for _ in range(lines):
                    assert back.readline()
            return time.monotonic() - began


def _bare_http(subject: ProbedTarget, revision: str, script: Script) -> float:
    catalog = subject.profile.by_revision[revision].catalog
    with Launcher(over_http(subject.prepared)) as launcher:
        endpoint = Host(launcher.start(), subject.name).endpoint
        assert endpoint is not None
        link = endpoint.connect(5)
        link.settimeout(5)
        session: list[tuple[str, str]] = []

        def request(step: Send) -> bytes:
            headers = [("Host", endpoint.authority), ("Content-Length", len(step.data)), *session]
            headers += standard_headers(revision, step.message, catalog)
            head = "".join(f"{name}: {value}\r\n" for name, value in headers)
            return f"POST {endpoint.target} HTTP/1.1\r\n{head}\r\n".encode("latin-1") + step.data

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
