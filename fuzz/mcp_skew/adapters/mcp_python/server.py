"""The reference server of the Python families, on the SDK's high-level API. ../reference holds what it declares.

`asking` and `sdk_compat` come from the folder of the script that was started, so they fit its SDK.

Whatever goes wrong here must be the SDK's doing. So handlers are deterministic and answer every
schema-valid argument, and nothing catches, declares or patches on the SDK's behalf.

Importing builds the server and starts nothing, so that a process can import it and then fork.
Annotations stay evaluated (no `from __future__ import annotations`): early releases need the objects.
"""

import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import prompts
import resources
import sdk_compat as sdk
import tools
from declared import RESOURCES, SERVER


@asynccontextmanager
async def _lifespan(server: object) -> AsyncIterator[dict[str, str]]:
    yield {"uri": RESOURCES.value["readme"]["uri"]}


def build(**options: object) -> sdk.Server:
    """A new server. `options` are for the SDK's constructor."""
    # Only the low-level API has a place for these.
    SERVER.omit("results")
    SERVER["capabilities"].omit("experimental")
    options |= {"lifespan": _lifespan} if sdk.HAS_LIFESPAN else {}
    # pydantic says this of the argument names of `limits` and `namesakes`, which are chosen for it.
    warnings.filterwarnings("ignore", message="Field .*(shadows an attribute|protected namespace)")
    built = sdk.new_server(SERVER, **options)
    tools.add_to(built)
    resources.add_to(built)
    prompts.add_to(built)
    # A method of the author's own is left to the low-level API.
    SERVER.omit("methods")
    return built


server = build()


def main() -> None:
    """Serve stdio until it closes."""
    sdk.run_stdio(server)


if __name__ == "__main__":
    main()
