"""A server whose handlers need real threads, or real time. Each that ends returns its own name."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import anyio.from_thread
from mcp.server.mcpserver import MCPServer


@asynccontextmanager
async def lifespan(server):
    await asyncio.get_running_loop().run_in_executor(pool, time.sleep, 0.1)
    yield


server, pool = MCPServer("threads", lifespan=lifespan), ThreadPoolExecutor(1)


@server.tool()
def own_loop() -> str:
    return asyncio.run(asyncio.sleep(0, "own_loop"))


@server.tool()
def calls_back() -> str:
    return anyio.from_thread.run(asyncio.sleep, 0.05, "calls_back")


@server.tool()
async def blocks_on_the_loop() -> str:
    loop, work = asyncio.get_running_loop(), asyncio.sleep(0, "blocks_on_the_loop")
    return await asyncio.to_thread(lambda: asyncio.run_coroutine_threadsafe(work, loop).result())


@server.tool()
async def own_pool() -> str:
    await asyncio.wrap_future(pool.submit(time.sleep, 0.1))
    return "own_pool"


@server.tool()
async def computes() -> str:
    """It takes longer than a reference may, and less than the call timeout."""
    end = time.process_time() + 2.5
    while time.process_time() < end:
        sum(range(10_000))
    return "computes"


@server.tool()
def spins() -> str:
    while True:
        pass


if __name__ == "__main__":
    server.run()
