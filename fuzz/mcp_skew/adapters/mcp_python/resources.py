"""Declare the reference's resources and templates. A template's handler reports the variables that it was given."""

import base64
import json
from collections.abc import Callable
from typing import Any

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
    if "transient" in resource and not sdk.REMOVES_RESOURCES:
        return
    if (path := FOLDER / f"{resource.name}.txt").exists():
        options = resource.options(sdk.FileResource, *_MEMBERS)
        server.add_resource(
            sdk.FileResource.model_validate(options | {"uri": uri, "name": resource.name, "path": path})
        )
    else:
        _register(server, resource, uri, _reader(resource))


def add_to(server: sdk.Server) -> None:
    for resource in RESOURCES.parts():
        if "transient" not in resource:
            add(server, resource)
    for handler in (note, post, cell, file, part, report, branch, point, rows, search):
        template = TEMPLATES[handler.__name__]
        _register(server, template, template.value["uriTemplate"], handler)
