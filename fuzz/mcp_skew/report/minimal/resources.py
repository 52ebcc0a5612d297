"""Write a resource or a template."""

import re
from pathlib import Path

from hypothesis_mcp.jsontext import Json
from mcp_skew.report.minimal.code import (
    CannotWrite,
    Code,
    accepted,
    block,
    call,
    literal,
    parameters,
    raising,
)
from mcp_skew.report.minimal.declaring import LISTING, check_members, check_not_in_extension, decorator
from mcp_skew.report.minimal.definitions import Piece, adapter_folder, function
from mcp_skew.report.minimal.usage import Usage

# These are in the result of a read too.
_READ = ("mimeType", "_meta")
# More than a plain variable.
_OPERATOR = re.compile(r"\{\w*[^\w}]")


def template(name: str, item: Json, usage: Usage) -> Piece:
    if not (source := function("resources", name)):
        raise CannotWrite(f"the adapter has no handler named {name}")
    members = _members(usage, "resources/templates/list")
    return Piece(_declared(name, item, item["uriTemplate"], members, source), "resources")


def resource(name: str, item: Json, usage: Usage) -> Piece:
    check_members(name, item, "uri", "mimeType", "raises", "blob", "json", "text")
    check_not_in_extension("resources", name)
    members = _members(usage, "resources/list")
    if path := next(adapter_folder().with_name("reference").glob(f"{name}.*"), None):
        return Piece(_file(name, item, members, path))
    match item:
        case {"raises": message}:
            body = raising(message)
        case {"blob": data}:
            body = f"return {call('base64.b64decode', data)}"
        case {"json": value} | {"text": value}:
            body = f"return {literal(value)}"
        case _:
            raise CannotWrite(f"the data does not say what {name} holds")
    return Piece(_declared(name, item, item["uri"], members, block(f"def {name}()", body)))


def _members(usage: Usage, list_method: str) -> list[str]:
    return list(dict.fromkeys((*_READ, *LISTING) if list_method in usage.words else _READ))


def _declared(name: str, item: Json, uri: str, members: list[str], handler: str) -> str:
    code = f"{decorator('resource', item, members, uri, name=name)}\n{handler}"
    if not _OPERATOR.search(uri) and ";" not in item.get("mimeType", ""):
        return code
    return "# Some releases refuse to declare this.\n" + block(
        "with contextlib.suppress(ValueError)", "", code
    )


def _file(name: str, item: Json, members: list[str], source: Path) -> str:
    options = accepted("FileResource", parameters(item, members))
    declared = call("FileResource", *options, uri=item["uri"], name=name, path=Code("path"))
    return "\n".join(
        [
            "folder = tempfile.TemporaryDirectory()",
            f'path = pathlib.Path(folder.name, "{source.name}")',
            f"path.write_bytes({source.read_bytes()!r})",
            call("server.add_resource", declared),
        ]
    )
