"""The reference server of the Python families; docs/reference-server.md gives its behaviour.

`asking` and `sdk_compat` come from the folder of the script that was started, so they fit its SDK.

Whatever goes wrong here must be the SDK's doing. So handlers are deterministic, keep no state and
answer every schema-valid argument, and nothing catches, declares or patches on the SDK's behalf.

Importing builds the server and starts nothing, so that a process can import it and then fork.
Annotations stay evaluated (no `from __future__ import annotations`): early releases need the objects.
"""

import base64
import math
from typing import Annotated, Literal, NotRequired

import anyio
import asking
import sdk_compat as sdk
from pydantic import Field
from sdk_compat import Context, types

# Before Python 3.12, pydantic refuses the TypedDict of `typing`.
from typing_extensions import TypedDict

MAX_NAP_MS = 300
MAX_STEPS = 5
# The sum of two integers that parse can be too long to print; this one still fits a double.
MAX_SUM: int = 10**308

README = "This is the reference server."
# Not UTF-8, and its Base64 has both characters that the URL-safe alphabet replaces, and padding.
LOGO = bytes.fromhex("fbffbffe00")
# One grey pixel.
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
)
# Two samples of silence.
WAV = base64.b64decode("UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==")

PROMPT_CHOICES = {
    ("greet", "who"): ["Ada", "Alan", "Grace"],
    ("greet", "tone"): ["formal", "friendly", "warm"],
}
TEMPLATE_CHOICES = {("memo://notes/{name}", "name"): ["ideas", "inbox", "todo"]}

server = sdk.new_server("reference", "1.0.0")
tool = sdk.read_only_tool(server)
content_tool = sdk.read_only_tool(server, content=True)


class Stock(TypedDict):
    item: str
    count: NotRequired[int]


class Score(TypedDict):
    name: str
    points: int


class Survey(TypedDict):
    agree: bool
    rating: float
    colour: str
    tags: list[str]
    comment: str | None
    scores: list[Score]


def _clamp(value: int, most: int) -> int:
    return max(0, min(value, most))


# Content blocks are built from their wire spelling, which every release accepts; attribute names vary.
def _embed(**resource: str) -> types.EmbeddedResource:
    return types.EmbeddedResource.model_validate({"type": "resource", "resource": resource})


def _embedded_readme() -> types.EmbeddedResource:
    return _embed(uri="memo://readme", mimeType="text/plain", text=README)


@tool
def echo(text: str) -> str:
    """Return the text unchanged."""
    return text


@tool
def add(a: int, b: int) -> int:
    """Add two integers."""
    return max(-MAX_SUM, min(a + b, MAX_SUM))


@tool
def stock(count: int | None = None) -> Stock:
    """Describe an item, with its count if one is given."""
    return {"item": "widget"} if count is None else {"item": "widget", "count": count}


@tool
def survey(
    agree: bool,
    rating: float,
    tags: list[str],
    colour: Literal["red", "green", "blue"] = "red",
    comment: str | None = None,
    scores: dict[str, int] | None = None,
) -> Survey:
    """Return the answers as one nested record."""
    return {
        "agree": agree,
        # 1e999 is a valid JSON number that parses to infinity, which JSON cannot express.
        "rating": rating if math.isfinite(rating) else 0.0,
        "colour": colour,
        "tags": tags,
        "comment": comment,
        "scores": [{"name": name, "points": points} for name, points in sorted((scores or {}).items())],
    }


@tool
def fail() -> str:
    """Always fail."""
    raise RuntimeError("This tool always fails.")


@tool
async def nap(ms: int = 0) -> str:
    """Sleep briefly."""
    # Most generated numbers are out of range, and sleeping on each would only slow a run.
    ms = ms if 0 <= ms <= MAX_NAP_MS else 0
    await anyio.sleep(ms / 1000)
    return f"Slept {ms} ms."


@tool
async def chatty(ctx: Context) -> str:
    """Log once at each of four levels."""
    await sdk.log(ctx.debug, "debug message")
    await sdk.log(ctx.info, "info message")
    await sdk.log(ctx.warning, "warning message")
    await sdk.log(ctx.error, "error message")
    return "Logged 4 messages."


@tool
async def count(ctx: Context, steps: int = 3) -> str:
    """Report progress once per step."""
    steps = _clamp(steps, MAX_STEPS)
    for step in range(1, steps + 1):
        await ctx.report_progress(step, steps)
    return f"Counted to {steps}."


@content_tool
def image() -> sdk.Image:
    """Return an image."""
    return sdk.Image(data=PNG, format="png")


if sdk.HAS_AUDIO:

    @content_tool
    def audio() -> object:
        """Return a sound."""
        return sdk.audio(WAV, "wav")


if sdk.HAS_RESOURCE_LINK:

    @content_tool
    def link() -> types.ResourceLink:
        """Return a link to a resource."""
        return types.ResourceLink.model_validate(
            {"type": "resource_link", "uri": "memo://readme", "name": "readme", "mimeType": "text/plain"}
        )


@content_tool
def embedded() -> list[types.EmbeddedResource]:
    """Return a text resource and a binary one."""
    blob = base64.b64encode(LOGO).decode()
    return [
        _embedded_readme(),
        _embed(uri="memo://logo", mimeType="application/octet-stream", blob=blob),
    ]


@tool
def nothing() -> None:
    """Return no value."""


for asker in asking.TOOLS:
    tool(asker)

if sdk.HAS_LISTENERS:

    @tool
    async def announce(ctx: Context) -> str:
        """Tell listeners that each list and one resource changed, though none did."""
        notifier = sdk.notifier(server, ctx)
        await notifier.notify_tools_changed()
        await notifier.notify_prompts_changed()
        await notifier.notify_resources_changed()
        await notifier.notify_resource_updated("memo://readme")
        return "Announced 4 changes."


if sdk.HAS_PARAMETER_HEADERS:

    @tool
    def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})] = "home") -> str:
        """Name a region, which over HTTP travels in a header too."""
        return f"Routed to {region}."


@server.resource("memo://readme", name="readme", description="A text.", mime_type="text/plain")
def readme() -> str:
    return README


@server.resource("memo://logo", name="logo", description="Some bytes.", mime_type="application/octet-stream")
def logo() -> bytes:
    return LOGO


# A URL parser would add a trailing slash.
@server.resource("https://docs.invalid", name="docs", description="A bare origin.", mime_type="text/plain")
def docs() -> str:
    return "These are the docs."


@server.resource("memo://notes/{name}", name="note", description="A note by name.", mime_type="text/plain")
def note(name: str) -> str:
    return f"Note: {name}"


@server.prompt()
def greet(who: str, tone: str = "friendly") -> str:
    """Ask for a greeting."""
    return f"Greet {who} in a {tone} tone."


@server.prompt()
def plain() -> str:
    """Ask with no arguments."""
    return "Say hello."


@server.prompt()
def gallery() -> list[sdk.Message]:
    """Show a text, an image and a resource."""
    return [
        sdk.message("Describe these.", "user"),
        sdk.message(sdk.Image(data=PNG, format="png").to_image_content(), "user"),
        sdk.message(_embedded_readme(), "assistant"),
    ]


async def complete(
    ref: "types.PromptReference | types.ResourceTemplateReference",
    argument: types.CompletionArgument,
    context: "types.CompletionContext | None",
) -> types.Completion | None:
    if isinstance(ref, types.PromptReference):
        choices = PROMPT_CHOICES.get((ref.name, argument.name))
    else:
        choices = TEMPLATE_CHOICES.get((ref.uri, argument.name))
    if choices is None:
        return None
    return types.Completion(values=[choice for choice in choices if choice.startswith(argument.value)])


if sdk.HAS_COMPLETION:
    server.completion()(complete)  # type: ignore[no-untyped-call, unused-ignore]


def main() -> None:
    """Serve stdio until it closes."""
    sdk.run_stdio(server)


if __name__ == "__main__":
    main()
