"""Read the recorded traces. In a file, each profile is followed by the traces of its target."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from hypothesis_mcp import Case, Catalog, Http
from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.jsontext import parse
from mcp_skew.model import trace as events
from mcp_skew.model.profile import Profile, Protection, RevisionProfile
from mcp_skew.model.variant import Role
from mcp_skew.model.web import Purpose, WebExchange, WebRequest, WebResponse

FOLDER = Path(__file__).with_name("traces")


@dataclass(frozen=True)
class Recording:
    name: str
    profile: Profile
    case: Case
    events: tuple
    stored: dict


def load(path):
    for stored in map(json.loads, path.read_text().splitlines()):
        if "events" not in stored:
            profile = _profile(stored)
            continue
        case = Case.from_json(stored["case"])
        recorded = tuple(_event(one) for one in stored["events"])
        yield Recording(stored["name"], profile, case, recorded, stored)


def _profile(stored):
    def revision_profile(capabilities, listed, catalog):
        cursors = [tuple(pair) for pair in catalog.get("cursors", ())]
        return RevisionProfile(capabilities, Catalog(**catalog | {"cursors": cursors}), frozenset(listed))

    by_revision = {revision: revision_profile(**fields) for revision, fields in stored["revisions"].items()}
    omitted = frozenset(stored["omitted"]) if "omitted" in stored else None
    resumes = stored.get("has_event_store", False)
    profile = Profile(by_revision, frozenset(stored["proposed"]), omitted=omitted, has_event_store=resumes)
    protection = Protection[stored["protection"]] if "protection" in stored else None
    return replace(profile, protection=protection, failing_calls=tuple(stored.get("failing_calls", ())))


def _decoded(stored):
    fields = dict(stored)
    for member in fields.keys() & {"data", "body"}:
        fields[member] = fields[member].encode(errors="surrogateescape")
    if "headers" in fields:
        fields["headers"] = tuple(map(tuple, fields["headers"]))
    return fields


def _event(stored):
    fields = _decoded(stored)
    name = fields.pop("type")
    if name == "WebExchange":
        request, response = (_decoded(fields[part]) for part in ("request", "response"))
        return WebExchange(
            Purpose(fields["purpose"]), WebRequest(**request), WebResponse(**response), fields["issuer"]
        )
    if http := fields.get("override"):
        to = Destination(http["to"]) if "to" in http else None
        fields["override"] = Http(http["method"], tuple(map(tuple, http["headers"])), to)
    if name == "Message":
        fields["sender"] = Role(fields["sender"])
        fields["message"] = parse(fields["data"])
    return getattr(events, name)(**fields)
