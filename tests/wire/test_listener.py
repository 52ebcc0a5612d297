"""The link that a client under test connects to, with real sockets and a real process."""

import sys
from contextlib import closing

import anyio
import pytest

from mcp_skew.model.variant import Transport
from mcp_skew.protocol.actions import ClosePeer, Output, PeerData, Write, WriteToPeer
from mcp_skew.targets import Launcher
from mcp_skew.targets.launch import Command
from mcp_skew.transport.listener import ListenerLink
from mcp_skew.transport.stdio import ProcessLink

pytestmark = pytest.mark.live

# Connects to the address on its input, says hello, and prints how many bytes it is sent.
CLIENT = """
import socket
address = input()
if address.startswith("http"):
    peer = socket.create_connection(("127.0.0.1", int(address.split(":")[2].split("/")[0])))
else:
    peer = socket.socket(socket.AF_UNIX)
    peer.connect(address)
peer.sendall(b"hello")
print(len(peer.makefile("rb").read()))
"""
MORE_THAN_A_BUFFER = 2**23


async def next_of(link, kind):
    while True:
        inputs, _ = await link.receive(1)
        if found := [one for one in inputs if isinstance(one, kind)]:
            return found[0]


@pytest.mark.parametrize(("transport", "member"), [(Transport.STDIO, "socket"), (Transport.HTTP, "url")])
def test_a_peer_is_heard_and_gets_every_byte_before_it_is_closed(transport, member):
    async def converse(process):
        link = ListenerLink(ProcessLink(process), transport)
        try:
            with anyio.fail_after(60):
                await link.send(Write(link.address[member].encode() + b"\n"))
                heard = await next_of(link, PeerData)
                await link.send(WriteToPeer(heard.key, b"a" * MORE_THAN_A_BUFFER))
                await link.send(ClosePeer(heard.key))
                return heard.data, int((await next_of(link, Output)).data)
        finally:
            await link.close()

    with closing(Launcher(Command((sys.executable, "-S", "-c", CLIENT)))) as launcher:
        assert anyio.run(converse, launcher.start(cold=True)) == (b"hello", MORE_THAN_A_BUFFER)
