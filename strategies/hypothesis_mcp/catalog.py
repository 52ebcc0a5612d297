"""What a server lists, so that generated requests reach its handlers and not only its validators."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from hypothesis_mcp.handlers import KINDS, Call, Handler, schema_of_template
from hypothesis_mcp.jsontext import Json, get, items
from hypothesis_mcp.spec.shapes import Schema, Shapes
from hypothesis_mcp.uri_template import EXPRESSION, variables_of


@dataclass(frozen=True)
class Catalog:
    """The items of the four list results, as they came. Malformed items are skipped."""

    tools: Sequence[Json] = ()
    prompts: Sequence[Json] = ()
    resources: Sequence[Json] = ()
    resource_templates: Sequence[Json] = ()
    cursors: Sequence[tuple[str, str]] = ()
    """Each cursor that the server gave out, as a pair of the list method and the cursor."""
    slow: Sequence[Json] = ()
    """The params of tool calls that take long enough to be interrupted."""
    asking: Sequence[tuple[Json, Json]] = ()
    """The params of tool calls that ask the client for something, each with its requests by key."""
    announcing: Sequence[Json] = ()
    """The params of tool calls that set off change notifications."""
    logging: Sequence[Json] = ()
    """The params of tool calls that send log messages."""
    good_calls: Sequence[Call] = ()
    """Calls that are known to succeed, or are the best guess, from which others are varied."""
    given_calls: Sequence[Call] = ()
    """Calls with values that the server gave out. Each is played as it is."""
    delegating: Sequence[tuple[Json, str]] = ()
    """The params of tool calls that ask the client for a task or for its tasks, each with the method."""
    extensions: Sequence[str] = ()
    """The names of those that the server declares."""
    tasking: Sequence[Json] = ()
    """The params of tool calls that are answered with a task, if the client declares the tasks extension."""

    @cached_property
    def tool_named(self) -> dict[str, Json]:
        return _index(self.tools, "name")

    @cached_property
    def prompt_named(self) -> dict[str, Json]:
        return _index(self.prompts, "name")

    @cached_property
    def uris(self) -> dict[str, Json]:
        return _index(self.resources, "uri")

    @cached_property
    def templates(self) -> dict[str, Json]:
        return _index(self.resource_templates, "uriTemplate")

    def arguments(self, method: str, name: str) -> Schema:
        """The schema of a tool's or a prompt's arguments."""
        return self._argument_schemas[method, name]

    @cached_property
    def handler_at(self) -> dict[str, Handler]:
        """Every tool, prompt, resource and template, by its `where`."""
        named = (("tools/call", self.tool_named), ("prompts/get", self.prompt_named))
        found = [
            Handler(method, name, self.arguments(method, name), item)
            for method, listed in named
            for name, item in listed.items()
        ]
        found += (
            Handler("resources/read", uri, schema_of_template(""), one) for uri, one in self.uris.items()
        )
        found += (
            Handler("resources/read", t, schema_of_template(t), one) for t, one in self.templates.items()
        )
        return {one.where: one for one in found}

    def least_params(self, method: str, name: str) -> Json:
        """Those of a good call that stands alone, or else the least that the schema asks for."""
        for call in self.good_calls:
            if call.where == f"{KINDS[method]}:{name}" and not call.before:
                return {"name": name, "arguments": call.arguments}
        schema = self.arguments(method, name)
        return {"name": name, "arguments": Shapes(own_defs(schema)).minimal(schema)}

    @cached_property
    def _argument_schemas(self) -> dict[tuple[str, str], Schema]:
        schemas = {}
        for name, tool in self.tool_named.items():
            declared = tool["inputSchema"] if isinstance(tool.get("inputSchema"), dict) else {}
            schemas["tools/call", name] = declared | {"type": "object"}
        for name, prompt in self.prompt_named.items():
            listed = _index(items(prompt, "arguments"), "name")
            schemas["prompts/get", name] = {
                "type": "object",
                "properties": {key: {"type": "string"} for key in listed},
                "required": [key for key, argument in listed.items() if argument.get("required") is True],
                "additionalProperties": {"type": "string"},
            }
        return schemas

    def handlers(self, method: str) -> list[str]:
        """The names that `tools/call` or `prompts/get` takes."""
        return list({"tools/call": self.tool_named, "prompts/get": self.prompt_named}.get(method, ()))

    def completions(self) -> list[Json]:
        """The `ref` and `argument` of each completion that can be asked for."""
        places = []
        for name in self.prompt_named:
            arguments = self.arguments("prompts/get", name)["properties"]
            places += [({"type": "ref/prompt", "name": name}, argument) for argument in arguments]
        for uri in self.templates:
            places += [({"type": "ref/resource", "uri": uri}, one.name) for one in variables_of(uri)]
        return [{"ref": ref, "argument": {"name": name, "value": ""}} for ref, name in places]

    def template_of(self, uri: str) -> str | None:
        """The listed template that a URI may be an expansion of. Of several, the one with the most fixed text."""
        fitting = (template for template in self.templates if _has_fixed_text_of(template, uri))
        return max(fitting, key=lambda template: len(fixed_text(template)), default=None)

    def may_hold(self, uri: str) -> bool:
        """Whether a URI could name something listed, allowing for any normalisation or expansion."""
        stems = (EXPRESSION.split(known)[0].lower().rstrip("/") for known in (*self.uris, *self.templates))
        stemless = (template.lower() for template in self.templates if template.startswith("{"))
        folded = uri.lower()
        return any(stem and folded.startswith(stem) for stem in stems) or any(
            _has_fixed_text_of(template, folded) for template in stemless
        )


def fixed_text(template: str) -> str:
    return EXPRESSION.sub("", template)


def _has_fixed_text_of(template: str, uri: str) -> bool:
    """True if a URI has a template's fixed parts in order, whatever stands in place of its expressions."""
    first, *rest = EXPRESSION.split(template)
    if not rest or not uri.startswith(first):
        return uri == template
    at = len(first)
    for part in rest[:-1]:
        if (at := uri.find(part, at)) < 0:
            return False
        at += len(part)
    return uri[at:].endswith(rest[-1])


def merged(catalogs: Iterable[Catalog]) -> Catalog:
    """Everything that any of them lists. Where two list one name, the first is kept."""
    sources = list(catalogs)
    lists = ((item for one in sources for item in getattr(one, f.name)) for f in fields(Catalog))
    return Catalog(*(list({repr(item): item for item in listed}.values()) for listed in lists))


def _index(listed: Iterable[Json], key: str) -> dict[str, Json]:
    index: dict[str, Json] = {}
    for item in listed:
        if isinstance(name := get(item, key), str):
            index.setdefault(name, item)
    return index


def own_defs(schema: Schema) -> dict[str, Schema]:
    """The `$defs` or `definitions` of a tool's schema."""
    found = schema.get("$defs", schema.get("definitions"))
    return found if isinstance(found, dict) else {}
