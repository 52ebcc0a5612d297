"""Places in the specification."""

from dataclasses import dataclass

from hypothesis_mcp.spec.revisions import REVISIONS, is_modern

_SITE = "https://modelcontextprotocol.io/specification"
JSON_RPC = "https://www.jsonrpc.org/specification"
TASKS_EXTENSION = (
    "https://github.com/modelcontextprotocol/ext-tasks/blob/e4345978be1f602f1fc48d89051e8559dd5302a6"
    "/specification/draft/tasks.md"
)
"""The two pages outside the MCP specification that are cited. The second is a draft, so its commit is named."""
_MOVED_WHEN_MODERN = {
    "basic/utilities/cancellation": "basic/patterns/cancellation",
    "basic/authorization": "basic/authorization/index",
    "basic/utilities/progress": "basic/patterns/progress",
}


@dataclass(frozen=True)
class Clause:
    """A heading on one revision's page, such as `basic/index#responses`."""

    revision: str
    where: str

    @classmethod
    def on(cls, revision: str, where: str) -> "Clause":
        """Follow a page that moved. A revision that is not out yet is cited by the latest that is."""
        page, _, heading = where.partition("#")
        if is_modern(revision):
            page = _MOVED_WHEN_MODERN.get(page, page)
        return cls(min(revision, REVISIONS[-1]), f"{page}#{heading}".removesuffix("#"))

    @property
    def url(self) -> str:
        if self.where.startswith((JSON_RPC, TASKS_EXTENSION)):
            return self.where
        return f"{_SITE}/{self.revision}/{self.where.replace('/index#', '#').removesuffix('/index')}"
