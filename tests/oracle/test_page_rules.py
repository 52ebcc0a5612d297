"""Altered cursors, and pages that skip an item."""

import base64
import json
from functools import cache

from hypothesis_mcp.generate.pages import sweep_pages
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.spec.revisions import V2025_06_18
from mcp_skew.transport.connection import run_virtual
from model import protocol as p
from model.http_front import Front, member
from model.http_target import runner_on

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in "abcdefg"]


class Offsets(Front):
    """Its cursors are JSON in Base64, and it serves whichever offset is in range."""

    def post(self, http, message):
        if member(message, "method") != "tools/list":
            return super().post(http, message)
        try:
            start = self.offset(message["params"]["cursor"]) if "params" in message else 0
        except (ValueError, KeyError):
            return self.respond(http, 200, p.failure(message["id"], p.INVALID_PARAMS))
        if type(start) is not int:
            return self.respond(http, 200, p.failure(message["id"], self.code_for_a_bad_offset))
        cursor = base64.b64encode(json.dumps({"o": self.following(start)}).encode()).decode()
        more = {"nextCursor": cursor} if 0 <= start < len(TOOLS) - 2 else {}
        return self.respond(http, 200, p.success(message["id"], {"tools": TOOLS[start:][:2]} | more))

    code_for_a_bad_offset = p.INVALID_PARAMS

    def offset(self, cursor):
        return json.loads(base64.b64decode(cursor))["o"]

    def following(self, start):
        return start + 2


class TrustsTheOffset(Offsets):
    code_for_a_bad_offset = 0


class SkipsWhenReadAgain(Offsets):
    has_been_read = False

    def new_session_id(self):
        self.has_been_read = False
        return super().new_session_id()

    def following(self, start):
        self.has_been_read |= start >= len(TOOLS) - 2
        return start + 2 + (start == 0 and self.has_been_read)


@cache
def cases():
    target = runner_on(Offsets("legacy-only"), generating=False).target
    return list(
        sweep_pages(Scenes(target.spec[V2025_06_18], target.profile.by_revision[V2025_06_18].catalog))
    )


def summaries(front):
    runner = runner_on(front("legacy-only"), generating=False)
    return {one.summary for case in cases() for one in run_virtual(runner.play(case)).judgement.failures}


def test_serving_an_altered_cursor_that_is_well_formed_is_lawful():
    assert summaries(Offsets) == set()


def test_a_cursor_with_a_member_of_another_type_must_get_the_right_code():
    assert summaries(TrustsTheOffset) == {"An invalid cursor gets error 0"}


def test_pages_that_skip_an_item_in_one_reading_are_found():
    assert summaries(SkipsWhenReadAgain) == {"The pages of a list skip an item"}
