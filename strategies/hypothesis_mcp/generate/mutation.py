"""Mutate and cross Cases by structure, for a coverage-guided fuzzer.

A native validator gives no coverage, so random bytes die there unseen. Most edits here keep a
message valid or nearly so, and reach the code behind it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step
from hypothesis_mcp.case.calls import call_of, is_request, wire_method
from hypothesis_mcp.case.messages import envelope, stamped
from hypothesis_mcp.generate import boundaries, damage
from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, put, walk
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import Spec
from hypothesis_mcp.spec.shapes import ONE_OF_EACH_TYPE, choices, properties

MAX_STEPS = 10
_VARIANTS = 60
_VERSION = ("params", "_meta", VERSION_KEY)
_VALUES: tuple[Json, ...] = (*ONE_OF_EACH_TYPE, *boundaries.INTEGERS, *boundaries.FRACTIONS)
_TEXTS = (*(text for text in boundaries.STRINGS if len(text) < 200), *boundaries.URIS, *boundaries.VERSIONS)


def dictionary(spec: Spec) -> list[str]:
    """Every member name and constant in the schemas."""
    words: set[str] = set(spec.revisions)
    for revision in spec.revisions:
        for _, node in walk(spec[revision].defs):
            if isinstance(node, dict):
                words.update(properties(node), (word for word in choices(node) if isinstance(word, str)))
    return sorted(words)


class Mutator:
    def __init__(self, spec: Spec, seeds: Sequence[Case], edit_bytes: Callable[[bytes], bytes]) -> None:
        """`seeds` lend their parts. `edit_bytes` is the fuzzer's own mutation, which knows what was compared."""
        self._spec = spec
        self._edit_bytes = edit_bytes
        self._words = dictionary(spec)
        self._seeds: dict[str, list[Case]] = {}
        for seed in seeds:
            self._seeds.setdefault(seed.revision, []).append(seed)
        self._departures = [step.http for seed in seeds for step in seed.sends if step.http]
        self._variants: dict[int, tuple[object, list[Json]]] = {}

    def mutate(self, case: Case, random: Random) -> Case:
        if case.revision not in self._seeds or not case.sends:
            return random.choice(random.choice(list(self._seeds.values())))
        roll = random.random()
        if roll < 0.12:
            return self._restructure(case, random)
        if roll < 0.16 and case.role == "server":
            return self._interrupt(case, random)
        # A call that no ordinary caller would make says nothing of a client.
        if not (said := [pair for pair in _indexed_sends(case) if not _is_call(case, pair[1])]):
            return self._restructure(case, random)
        index, step = random.choice(said)
        if self._departures and roll < 0.4:
            lent = random.choice(self._departures)
            step = (
                replace(step, http=lent) if case.role == "client" else self._edit_headers(step, lent, random)
            )
        elif roll > 0.93 or not isinstance(step.message, dict | list):
            step = replace(step, data=self._edit_bytes(step.data))
        elif roll > 0.9:
            path, _ = random.choice(list(walk(step.message)))
            literal = random.choice(boundaries.DOUBTFUL_LITERALS[:4] + boundaries.MALFORMED_LITERALS)
            step = replace(step, data=damage.with_literal(step.message, path, literal))
        elif step.answers and roll > 0.6:
            answer = Send(step.answers[0])
            answer = answer.saying(self._edit_anywhere(answer.message, case.revision, random))
            step = replace(step, answers=(answer.data,)) if isinstance(answer.message, dict) else step
        elif random.random() < 0.5:
            step = step.saying(
                self._edit_by_schema(step.message, method_of(case, step), case.revision, random)
            )
        else:
            step = step.saying(self._edit_anywhere(step.message, case.revision, random))
        return case.with_step(index, step)

    def cross(self, case: Case, other: Case, random: Random) -> Case:
        """One conversation's start with another's end, or one message with a part of another."""
        other = restamped(other, case.revision)
        first, second = case.sends[:1], other.sends[:1]
        if first and second and case.steps[0] is first[0] and case.role == "server" and random.random() < 0.5:
            parts = [(path, value) for path, value in walk(second[0].message) if len(path) > 1]
            if parts and isinstance(first[0].message, dict):
                return case.with_step(0, first[0].saying(put(first[0].message, *random.choice(parts))))
        head = case.steps[: random.randint(1, len(case.steps) or 1)]
        renumbers = random.random() < 0.8
        tail = [renumbered(step, len(head)) if renumbers else step for step in other.steps]
        capabilities = max(case.capabilities, other.capabilities, key=len)
        return replace(
            case, steps=(*head, *tail)[: max(MAX_STEPS, len(case.steps))], capabilities=capabilities
        )

    def _restructure(self, case: Case, random: Random) -> Case:
        steps = list(case.steps)
        index = random.randrange(len(steps))
        match random.randrange(8):
            case 0:
                return restamped(case, random.choice(list(self._seeds)))
            case 1 if len(steps) > 1:
                del steps[index]
            case 2:
                steps.insert(random.randrange(len(steps)), steps.pop(index))
            case 3 if isinstance(step := steps[index], Send):
                steps[index] = replace(step, wait=not step.wait)
            case 4:
                steps.insert(index + 1, random.choice((Pause(25), Pause(25), HangUp())))
            case 5 if random.random() < 0.3:
                return replace(case, handshake=not case.handshake)
            case _:
                return self.cross(case, random.choice(self._seeds[case.revision]), random)
        return replace(case, steps=tuple(steps[: max(MAX_STEPS, len(case.steps))]))

    def _interrupt(self, case: Case, random: Random) -> Case:
        """Go on without the reply to a request: cancel it, repeat it, or make another."""
        if not (requests := [pair for pair in _indexed_sends(case) if is_request(pair[1].message)]):
            return self._restructure(case, random)
        index, step = random.choice(requests)
        then: Sequence[Step]
        match random.randrange(3):
            case 0:
                cancel = envelope("notifications/cancelled", {"requestId": step.message["id"]})
                drops = case.transport == "http" and is_modern(case.revision)
                then = [HangUp() if drops else Send.json(cancel, session=step.session)]
            case 1:
                then = [renumbered(step, len(case.steps) + 10)]
            case _:
                other = random.choice(self._seeds[case.revision]).sends[-1:]
                then = [renumbered(one, len(case.steps) + 10) for one in other]
        steps = (*case.steps[:index], replace(step, wait=False), *then, *case.steps[index + 1 :])
        return replace(case, steps=steps[: max(MAX_STEPS, len(case.steps))])

    def _edit_by_schema(self, message: Json, method: str, revision: str, random: Random) -> Json:
        """Give a member another valid value, add one that is absent, or break one constraint."""
        if not isinstance(message, dict):
            return self._edit_anywhere(message, revision, random)
        schema = self._spec[revision]
        part = "result" if "result" in message and method in METHODS else "params"
        shape = schema.result(method) if part == "result" else schema.params(method)
        path, here, value = random.choice(list(schema.shapes.positions(shape, message.get(part, {}))))
        path = (part, *path)
        members = properties(schema.shapes.arm_for(here, value))
        if random.random() < 0.2 and (breaks := list(schema.shapes.breaks(here, value))):
            where, new, _ = random.choice(breaks)
            return put(message, path + where, new)
        if members and isinstance(value, dict):
            name = random.choice(list(members))
            path, here = (*path, name), members[name]
        if id(here) not in self._variants:
            self._variants[id(here)] = (here, list(islice(schema.shapes.variants(here), _VARIANTS)))
        edited = put(message, path, random.choice(self._variants[id(here)][1]))
        # A fresh `_meta` must not cost a request its era.
        version, fresh = get(message, *_VERSION), get(edited, *_VERSION)
        both_versioned = isinstance(version, str) and isinstance(fresh, str)
        return put(edited, _VERSION, version) if both_versioned else edited

    def _edit_anywhere(self, message: Json, revision: str, random: Random) -> Json:
        places = list(walk(message))
        # The envelope and the era's metadata are soon exhausted, so they are hit less often.
        inner = [place for place in places if len(place[0]) > 1 and "_meta" not in place[0]]
        path, value = random.choice(inner if inner and random.random() < 0.75 else places)
        match random.randrange(6):
            case 0 if path:
                return put(message, path, ABSENT)
            case 1 | 2 if isinstance(value, dict):
                return put(message, (*path, random.choice(self._words)), self._any_value(revision, random))
            case 1 | 2 if isinstance(value, list):
                return put(message, path, [*value, *(value[-1:] or [self._any_value(revision, random)])])
            case 1 | 2 | 3 | 4 if isinstance(value, str):
                return put(message, path, self._edit_text(value, random))
            case 1 | 2 | 3 if type(value) is int:
                return put(message, path, random.choice((value + 1, -value, value * 10, str(value), 100)))
        return put(message, path, self._any_value(revision, random))

    def _edit_text(self, text: str, random: Random) -> str:
        if random.random() < 0.5:
            return self._edit_bytes(text.encode(errors="replace")).decode(errors="replace")
        word, cut = random.choice(random.choice((self._words, _TEXTS))), random.randint(0, len(text))
        return random.choice((word, text + word, text[:cut] + word + text[cut:], text[:cut] + word))

    def _any_value(self, revision: str, random: Random) -> Json:
        if random.random() < 0.3:
            lender = random.choice(self._seeds[revision]).sends
            if lender and lender[0].message is not ABSENT:
                return random.choice(list(walk(lender[0].message)))[1]
        return random.choice(random.choice((_VALUES, _TEXTS, self._words)))

    def _edit_headers(self, step: Send, lent: Http, random: Random) -> Send:
        own = step.http or Http()
        headers = list(own.headers)
        if headers and random.random() < 0.6:
            name, value = headers.pop(random.randrange(len(headers)))
            if random.random() < 0.8:
                edited = self._edit_bytes((value or "").encode("latin-1")).decode("latin-1")
                # No line breaks: these are faults of a header, not further requests.
                headers.append((name, edited.replace("\r", "").replace("\n", "")))
            return replace(step, http=Http(own.method, tuple(headers)))
        method = lent.method if random.random() < 0.3 else own.method
        return replace(step, http=Http(method, (*headers[-3:], *lent.headers)))


def _indexed_sends(case: Case) -> list[tuple[int, Send]]:
    return [(index, step) for index, step in enumerate(case.steps) if isinstance(step, Send)]


def _is_call(case: Case, step: Send) -> bool:
    return case.role == "client" and call_of(step) is not None


def method_of(case: Case, step: Send) -> str:
    """A message's own, or for a reply to a client, that of the call before it."""
    if isinstance(method := get(step.message, "method"), str) or case.role != "client":
        return str(method)
    earlier = filter(None, map(call_of, case.steps[: case.steps.index(step)]))
    return wire_method(str([{"op": ""}, *earlier][-1]["op"]), case.revision)


def renumbered(step: Step, by: int) -> Step:
    """With its id moved, or the id that it cancels."""
    for path in (("id",), ("params", "requestId")):
        if isinstance(step, Send) and type(id := get(step.message, *path)) is int:
            return step.saying(put(step.message, path, id + by))
    return step


def restamped(case: Case, revision: str) -> Case:
    """The same case on another revision, in that revision's era."""
    if is_modern(case.revision) == is_modern(revision) or case.role == "client":
        return replace(case, revision=revision)

    def moved(step: Step) -> Step:
        if not isinstance(step, Send) or not is_request(step.message):
            return step
        params = get(step.message, "params")
        if is_modern(revision):
            return step.saying(step.message | {"params": stamped(revision, "a", params)})
        return step.saying(put(step.message, ("params", "_meta"), ABSENT))

    return replace(case, revision=revision, steps=tuple(map(moved, case.steps)))


def with_word(case: Case, word: str, within: Sequence[Path] = ((),)) -> Iterator[Case]:
    """The case with a word in each place of its last message where a program might look for one.

    `within` are the parts of the message that may change.
    """
    if not case.sends or not isinstance(case.sends[-1].message, dict):
        return
    index, step = _indexed_sends(case)[-1]
    if _is_call(case, step):
        return
    edits: list[tuple[Path, Json]] = []
    for path, value in walk(step.message):
        if isinstance(value, str) and path[-1] not in ("jsonrpc", VERSION_KEY):
            edits.append((path, word))
            if "://" in value:
                edits.append((path, f"{value.rpartition('/')[0]}/{word}"))
        elif isinstance(value, dict) and 0 < len(path) <= 2:
            edits.append(((*path, word), "a"))
    for path, value in edits:
        if any(path[: len(part)] == part for part in within):
            yield case.with_step(index, step.saying(put(step.message, path, value)))
