"""Count what the process holds, so that growth over many requests shows on the wire."""

import asyncio
import gc
import json
import os
import sys

# What a small object takes, roughly. Only growth is judged.
_BLOCK_BYTES = 64


async def census() -> str:
    gc.collect()
    counts = {"tasks": len(asyncio.all_tasks()), "descriptors": len(os.listdir("/dev/fd"))}
    return json.dumps(counts | {"memory": sys.getallocatedblocks() * _BLOCK_BYTES})
