"""Declare the reference's resources and templates. A template's handler reports the variables that it was given."""

import base64
import json
from collections.abc import Callable
from typing import Any

import questions
import sdk_compat as sdk
from declared import FOLDER, RESOURCES, TEMPLATES, Part

_MEMBERS = ("title", "description", "mimeType", "size", "icons", "annotations", "_meta")


def _given(**variables: object) -> str:
    return json.dumps({name: value for name, value in variables.items() if value not in (None, [])})


def note(name: str) -> str:
    return f"Note: {name}"


async def post(user: str, post: str) -> str:
    return _given(user=user, post=post)


def cell(row: str, column: str) -> str:
    return _given(row=row, column=column)


def file(path: str) -> str:
    return _given(path=path)


def part(part: str) -> str:
    return _given(part=part)


def report(format: str) -> str:
    return _given(format=format)


def branch(steps: list[str]) -> str:
    return _given(steps=steps)


def point(x: str, y: str) -> str:
    return _given(x=x, y=y)


def rows(start: str | None = None, count: str | None = None) -> str:
    return _given(start=start, count=count)


def search(word: str | None = None) -> str:
    return _given(word=word)


def chapter(shelf: str, path: str, page: str | None = None) -> str:
    return _given(shelf=shelf, path=path, page=page)


def sheet(name: str) -> str:
    return _given(name=name)


def missing(name: str) -> str:
    raise sdk.NotFound(TEMPLATES.value["missing"]["raises"])


async def consult(name: str, ctx: sdk.Context) -> questions.Answer:
    return questions.unanswered(ctx, TEMPLATES["consult"]) or _given(name=name)


def _reader(resource: Part) -> Callable[[], Any]:
    def read() -> Any:
        if "raises" in resource:
            raise RuntimeError(resource.value["raises"])
        if "blob" in resource:
            return base64.b64decode(resource.value["blob"])
        return resource.value["json" if "json" in resource else "text"]

    return read


def _register(server: sdk.Server, item: Part, uri: str, handler: Callable[..., Any]) -> None:
    options = sdk.typed(item.options(server.resource, *_MEMBERS))
    try:
        server.resource(uri, name=item.name, **options)(handler)
    except ValueError:
        # This is how a release says that it lacks an operator, or parameters in a MIME type.
        item.omit()


def add(server: sdk.Server, resource: Part) -> None:
    uri = resource.value["uri"]
    if path := next(FOLDER.glob(f"{resource.name}.*"), None):
        options = resource.options(sdk.FileResource, *_MEMBERS) | {
            "uri": uri,
            "name": resource.name,
            "path": path,
        }
        server.add_resource(sdk.FileResource.model_validate(options))
    else:
        _register(server, resource, uri, _reader(resource))


def add_to(server: sdk.Server) -> None:
    for resource in RESOURCES.parts():
        if "transient" not in resource and resource.pointer not in sdk.IN_EXTENSIONS:
            add(server, resource)
    handlers: list[Callable[..., Any]] = [note, post, cell, file, part, report, branch, point, rows, search]
    handlers += [chapter, sheet, missing, consult]
    for handler in handlers:
        template = TEMPLATES[handler.__name__]
        if questions.can_require(template) and (handler is not missing or sdk.NotFound):
            _register(server, template, template.value["uriTemplate"], handler)
        else:
            template.omit()
