"""What a server asks of the user, by a form or a URL, and what it does with the answer."""

import re
from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, same, walk
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25
from hypothesis_mcp.spec.shapes import properties, required
from mcp_skew.model.identity import Token
from mcp_skew.oracle.embedded import fit
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.leniency import unforgivable
from mcp_skew.oracle.questions import Answer, Question, answer_to, questions, same_request
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import since
from mcp_skew.oracle.rules.common import ALL_READABLE, REVISION_KNOWN
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.syntax import is_url
from mcp_skew.oracle.traits import Topic

_ELICIT = "elicitation/create"
_COMPLETE = "notifications/elicitation/complete"
_URL_REQUIRED = -32042
_PAGE = "client/elicitation#"
_FORM_SCHEMA = {V2025_06_18: _PAGE + "request-schema", V2025_11_25: _PAGE + "requested-schema"}
_FORM_SECURITY = {V2025_06_18: _PAGE + "security-considerations", V2025_11_25: _PAGE + "form-mode-security"}
_A_FORM = "a tool that shows a form"
_A_URL = "a tool that sends the user to a URL"
_ADVANCED = {
    "$ref",
    "allOf",
    "anyOf",
    "not",
    "if",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
}


class FormFlaw(Token):
    ADVANCED = "advanced", "uses a keyword outside the subset for forms"
    UNKNOWN_FIELD = "required", "requires a field that it does not have"
    CHOICES = "choices", "has a list of choices that cannot be shown"
    DEFAULT = "default", "has a default that its own field rejects"


def _forms(view: ServerView) -> list[Question]:
    asked = (one for one in questions(view, _ELICIT) if one.param("mode") != "url")
    return [one for one in asked if isinstance(one.param("requestedSchema"), dict)]


def _form_flaws(form: Json) -> Iterator[tuple[FormFlaw, Json]]:
    """Each with the part of the form that shows it."""
    if form.keys() & {*_ADVANCED, "oneOf"}:
        yield FormFlaw.ADVANCED, form
    if set(required(form)) - properties(form).keys():
        yield FormFlaw.UNKNOWN_FIELD, form
    for field in properties(form).values():
        options = get(field, "enum")
        if field.keys() & _ADVANCED:
            yield FormFlaw.ADVANCED, field
        elif options == [] or len(items(field, "enumNames")) not in (0, len(items(options))):
            yield FormFlaw.CHOICES, field
        elif field.get("default") not in (None, "", []) and fit(field, field["default"]).flaws:
            yield FormFlaw.DEFAULT, field


@rule("elicitation-form-usable", IMPLIED_WARNING, _FORM_SCHEMA, since(V2025_06_18), needs=_A_FORM)
@about(_ELICIT, Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def elicitation_form_usable(view: ServerView) -> Checks:
    """A form has no references or conditions, has each field that it requires, and accepts its own defaults.

    A field that is not of a primitive type breaks the schema, and so `message-shape` or `result-shape`.
    """
    for question in _forms(view):
        if view.schema.flaws(view.schema.params(_ELICIT), question.param()):
            yield Skipped("the form breaks the schema, which has a rule of its own")
            continue
        yield PASS
        for flaw, part in _form_flaws(question.param("requestedSchema")):
            expected = "a flat form that a client can show and submit"
            yield Breach(_ELICIT, f"A form {flaw.label}", expected, show(part), flaw, source=question.source)


@rule("elicitation-answer-validated", SHOULD, _FORM_SECURITY, since(V2025_06_18), needs=_A_FORM)
@about(_ELICIT, Topic.INPUT_REQUIRED, requires=(REVISION_KNOWN,))
def elicitation_answer_validated(view: ServerView) -> Checks:
    """An answer that breaks the form's schema is not treated as a valid one is.

    A tool may go on without the answer. So its result has to match that for a valid answer, apart from the
    values given, and to differ from that for a declined form.
    """
    valid, invalid, declined = list[Answer](), list[Answer](), list[Answer]()
    for question in _forms(view):
        if answer := answer_to(view, question):
            content = get(answer.result, "content")
            if get(answer.result, "action") == "decline":
                declined.append(answer)
            elif get(answer.result, "action") == "accept" and isinstance(content, dict):
                (invalid if unforgivable(question.param("requestedSchema"), content) else valid).append(
                    answer
                )
    for answer in invalid:
        controls, refusals = (
            [one for one in group if same_request(one.call, answer.call) and one.call is not answer.call]
            for group in (valid, declined)
        )
        if not answer.call.succeeded:
            yield PASS
        elif not (controls and refusals):
            yield Skipped("the same call was not seen with a valid answer and with a declined one")
        elif any(_end_alike(answer, one) for one in refusals):
            yield PASS
        elif any(_end_alike(answer, one) for one in controls):
            summary = "An answer that breaks the form's schema is used like a valid one"
            yield Breach.of(answer.call, summary, f"{show(get(answer.result, 'content'))} to be rejected")
        else:
            yield Skipped("the result does not show whether the answer was used")


def _end_alike(*answers: Answer) -> bool:
    """True if the calls gave the same content, but for where it repeats a value from one of the answers."""
    values = (value for one in answers for _, value in walk(get(one.result, "content")))
    given = {str(value).casefold() for value in values if isinstance(value, str | int | float)}
    words = (re.findall(r"[\w.-]*\w", encode(_content(one.call)).decode().casefold()) for one in answers)
    return len({tuple(word for word in each if word not in given) for each in words}) == 1


def _content(call: Exchange) -> Json:
    result = call.result if call.succeeded else {}
    return {name: member for name, member in result.items() if name != "_meta"}


def _url_elicitations(view: ServerView) -> Iterator[tuple[Exchange | Incoming, Json]]:
    """The params of each, whether it came as a request or in error -32042."""
    for question in questions(view, _ELICIT):
        if question.param("mode") == "url":
            yield question.source, question.param()
    for x in (x for x in view.answered() if x.code == _URL_REQUIRED):
        yield from ((x, one) for one in items(x.reply, "error", "data", "elicitations"))


@rule(
    "elicitation-url-valid", MUST, _PAGE + "url-mode-elicitation-requests", since(V2025_11_25), needs=_A_URL
)
@about(_ELICIT, Topic.INPUT_REQUIRED, Topic.ERROR, requires=(REVISION_KNOWN,))
def elicitation_url_valid(view: ServerView) -> Checks:
    """The `url` of an elicitation is a valid absolute URL."""
    for source, params in _url_elicitations(view):
        if not isinstance(url := get(params, "url"), str):
            continue
        if is_url(url):
            yield PASS
        elif any(value == url for x in view.exchanges for _, value in walk(x.param("arguments"))):
            yield Skipped("the URL is the client's own argument")
        else:
            yield Breach(
                _ELICIT, "An elicitation's URL is malformed", "an absolute URL", show(url), source=source
            )


@rule(
    "elicitation-error-valid",
    MUST,
    _PAGE + "url-elicitation-required-error",
    [V2025_11_25],
    needs="a call that gets error -32042",
)
@about(Topic.ERROR, requires=(REVISION_KNOWN,))
def elicitation_error_valid(view: ServerView) -> Checks:
    """Error -32042 lists the elicitations that are required, each in URL mode and with an `elicitationId`."""
    shape = view.schema.defs["ElicitRequestURLParams"]
    for x in (x for x in view.answered() if x.code == _URL_REQUIRED):
        listed = items(x.reply, "error", "data", "elicitations")
        yield PASS
        if not listed or any(view.schema.flaws(shape, one) for one in listed):
            summary = "Error -32042 does not list the URL elicitations that are required"
            yield Breach.of(x, summary, "data.elicitations, each with mode, url, message and elicitationId")


@rule(
    "elicitation-complete-known",
    MUST,
    _PAGE + "completion-notifications-for-url-mode-elicitation",
    [V2025_11_25],
    needs="a URL elicitation that completes",
)
@about(_COMPLETE, requires=(REVISION_KNOWN, ALL_READABLE))
def elicitation_complete_known(view: ServerView) -> Checks:
    """A notice that an elicitation is complete names one that this client was sent."""
    issued = [get(params, "elicitationId") for _, params in _url_elicitations(view)]
    for notice in view.notified(_COMPLETE):
        if (id := notice.param("elicitationId")) is ABSENT or any(same(id, one) for one in issued):
            yield PASS
        elif not issued and declares(view.declared, "elicitation.url"):
            yield Skipped("the elicitation may be from an earlier case on the connection")
        else:
            summary = "A completed elicitation has an id that was never sent"
            yield Breach.of(notice, summary, "an id that this client was sent")
