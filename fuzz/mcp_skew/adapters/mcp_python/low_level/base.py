"""The low-level `Server`, with what the reference says of itself."""

import logging
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from declared import SERVER, takes
from mcp.server import lowlevel
from wire_types import typed

from low_level.call import Json, Shelf

# Its parameters and methods differ between releases, and are found by looking.
Server: Any = lowlevel.Server


class Reference(Server):  # type: ignore[misc]
    def create_initialization_options(self) -> Any:
        """Over HTTP the SDK calls this itself, with no arguments, so the options have no other way in."""
        changing = lowlevel.NotificationOptions(
            prompts_changed=True, resources_changed=True, tools_changed=True
        )
        return super().create_initialization_options(changing, SERVER.value["capabilities"]["experimental"])


@asynccontextmanager
async def _lifespan(server: object) -> AsyncIterator[Shelf]:
    yield Shelf()


def new_server(**more: Any) -> Any:
    logging.basicConfig(level=SERVER.value["logLevel"])
    # Each of these is on its way out, but some revision still has it.
    warnings.filterwarnings("ignore", message=".*(capability|progress|tasks API) is deprecated")
    options = typed(SERVER["serverInfo"].options(Server, *SERVER.value["serverInfo"]))
    options |= SERVER.options(Server, "instructions")
    return Reference(**options, **({"lifespan": _lifespan} if takes(Server, "lifespan") else {}), **more)


def marked(result: Json) -> Json:
    """With the members that each list, read, prompt and completion result has."""
    members: Json = SERVER.value["results"]
    return result | members
