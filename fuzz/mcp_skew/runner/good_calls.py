"""Find a call of each of a user's handlers that succeeds, for the search to vary.

The user's examples come first. Other handlers get the plainest arguments that fit, what their schemas suggest,
and the values that the server has given out so far. Each success gives out more, so there are several passes.
"""

import os
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from itertools import islice
from time import monotonic
from typing import Final

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.messages import request, single
from hypothesis_mcp.generate.arguments import Arguments, name_at
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.suggestions import is_for_a_path
from hypothesis_mcp.handlers import Call, Handler
from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, get, items, put, walk
from hypothesis_mcp.spec.shapes import Schema, choices, properties
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.model.slow_calls import SLOW_CALL
from mcp_skew.model.variant import Role
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.handler_calls import has_failed
from mcp_skew.oracle.handler_counts import count_calls
from mcp_skew.oracle.runtime_errors import error_text
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.runner import given_values
from mcp_skew.runner.asking import add_note
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.diagnosis import first_result
from mcp_skew.runner.given_values import Fit, Given, with_given
from mcp_skew.targets.launch import Launch, Url

MOST_ATTEMPTS: Final = 24
"""For one handler in one pass."""
_PASSES = 3
_MOST_PLACES = 12
_MOST_GIVEN = 10_000
# For one argument: the values that are tried here, and those that the sweep plays.
_TRIED, _SWEPT = 8, 16
_MOST_COMPLETIONS = 20
_EARLIER_EXAMPLES = 3
# The error with which a server asks its user to visit a page first.
_NEEDS_A_URL = -32042
# A client that can answer any question may still lack an extension, such as that for tasks.
_NEEDS_A_CAPABILITY = -32021
# Some tools report a failure as an ordinary result.
_READS_AS_FAILURE = re.compile(r"\W{0,5}(?:\w+ )?(?:error|failed)\b", re.IGNORECASE)

Play = Callable[[Case], Awaitable[CaseResult | None]]


async def learn_good_calls(runner: CaseRunner, play: Play) -> None:
    """Put what is learned on the runner's target. `play` gives None once slow calls have had their time."""
    learner, profile = _Learner(runner, play), runner.target.profile
    await learner.learn()
    good, given = [call for calls in learner.best().values() for call in calls], list(learner.given_calls())
    by_revision = {
        revision: replace(known, catalog=replace(known.catalog, good_calls=good, given_calls=given))
        for revision, known in profile.by_revision.items()
    }
    profile = replace(profile, by_revision=by_revision, failing_calls=tuple(learner.failing))
    runner.target = replace(runner.target, profile=profile, handler_counts=learner.counts)


class _Learner:
    def __init__(self, runner: CaseRunner, play: Play) -> None:
        target = runner.target
        self._runner, self._play = runner, play
        self._revision = (target.profile.legacy or target.profile.revisions)[-1]
        self._listed = target.profile.by_revision[self._revision].catalog
        self._catalog = target.allowlist.narrowed(self._listed)
        self._arguments = {where: Arguments.of(one) for where, one in self._catalog.handler_at.items()}
        self._deadline = monotonic() + target.learning_seconds
        self._given: dict[object, Given] = {}
        self._replies: dict[bytes, Exchange | None] = {}
        """For each call that has been tried. None if it got no reply."""
        self._slow: set[str] = set()
        self._guesses: dict[str, Call] = {}
        """For each handler, the call that seemed to get furthest."""
        self._faulty: list[Call] = []
        self._private = _private(target.prepared.launch(Role.SERVER, target.variant.transport))
        self._seen = {
            one for call in target.examples for _, one in walk(call.arguments) if type(one) in (str, int)
        }
        """Whatever these name was there before the next call."""
        self.good: dict[str, list[Call]] = {}
        self.failing: list[tuple[str, Json, bool]] = []
        self.counts = HandlerCounts()

    async def learn(self) -> None:
        await self._play_examples()
        await self._ask_completions()
        self._keep([Given(uri, "uri") for uri in self._catalog.uris])
        handlers = self._catalog.handler_at.values()
        # What needs no argument is the most likely to succeed, and to give out what the others need.
        waiting = sorted(handlers, key=lambda one: len(self._arguments[one.where].least()))
        for _ in range(_PASSES):
            known = len(self._given)
            for handler in waiting:
                if handler.where not in self.good:
                    await self._search(handler)
            if len(self._given) == known:
                break
        if all(one.is_read_only or one.where in self.good for one in self._listed.handler_at.values()):
            for handler in (one for one in handlers if one.where not in self.good):
                await self._note_if_doomed(handler)

    def best(self) -> dict[str, list[Call]]:
        """By handler, its good calls, or else the best guess at one."""
        return self.good | {where: [call] for where, call in self._guesses.items() if where not in self.good}

    def given_calls(self) -> Iterator[Call]:
        """Each good call with other values that the server gave out, and the calls that showed a fault here."""
        yield from self._faulty
        for where, (call, *_) in self.best().items():
            handler, arguments = self._catalog.handler_at[where], self._arguments[where]
            fullest = arguments.filled(call.arguments)
            for path, schema in _scalars(arguments, fullest):
                is_there = get(call.arguments, *path) is not ABSENT
                base = (
                    call if is_there else call.with_arguments(put(call.arguments, path[:1], fullest[path[0]]))
                )
                suiting = self._suiting(handler, path, schema)
                likely = [one for fit, one in suiting if fit < Fit.ANY][:_SWEPT] or [
                    one for _, one in suiting[:3]
                ]
                yield from (with_given(base, path, one, handler) for one in likely)

    async def _play_examples(self) -> None:
        """In the user's order. One that may change something is repeated before those that follow it."""
        before: list[tuple[str, Json]] = []
        for example in self._runner.target.examples:
            if (handler := self._catalog.handler_at.get(example.where)) is None:
                continue
            if not self._arguments[example.where].fits(example.arguments):
                add_note(self._runner, f"an example of {example.where} does not fit its schema")
            earlier = [step for step in before if step[1].get("name") != handler.name]
            call = example._replace(before=tuple(earlier[-_EARLIER_EXAMPLES:]))
            # The earlier ones have just been played on this process.
            reply = await self._attempt(handler, example, as_known=call)
            if reply is not None and has_failed(reply):
                self.failing.append((handler.method, handler.params(call.arguments), True))
                self._faulty.append(call)
            before += [(handler.method, handler.params(call.arguments))] * (not handler.is_read_only)

    async def _ask_completions(self) -> None:
        if self._revision not in self._runner.target.profile.serves("completion/complete"):
            return
        for asked in self._catalog.completions()[:_MOST_COMPLETIONS]:
            played = await self._play(
                single(self._revision, request(self._revision, "completion/complete", asked))
            )
            values = items(first_result(played), "completion", "values") if played else []
            self._keep(
                [Given(one, asked["argument"]["name"]) for one in values if isinstance(one, str) and one]
            )

    async def _search(self, handler: Handler) -> None:
        """Change one argument at a time, and keep a change that leads to an error about something else."""
        arguments, tried = self._arguments[handler.where], len(self._replies)
        least = Call(handler.where, arguments.least())
        places = _scalars(arguments, least.arguments)
        guess = least
        for path, schema in places:
            guess = next(self._options(handler, guess, path, schema, Fit.SAME_KIND), guess)

        async def attempt(call: Call) -> str | None:
            """The error's text. None if there is no more to try."""
            is_new = _key(call) not in self._replies
            is_spent = len(self._replies) - tried >= MOST_ATTEMPTS or monotonic() > self._deadline
            if handler.where in self.good or handler.where in self._slow or (is_new and is_spent):
                return None
            reply = await self._attempt(handler, call)
            return None if reply is None or handler.where in self.good else error_text(reply.reply)

        self._guesses[handler.where] = guess
        if (error := await attempt(guess)) is None or await attempt(least) is None:
            return
        for path, schema in places:
            for call in list(islice(self._options(handler, guess, path, schema, Fit.ANY, error), _TRIED)):
                if (other := await attempt(call)) is None:
                    return
                if other != error and _mentions(error, get(guess.arguments, *path)) > _mentions(
                    other, get(call.arguments, *path)
                ):
                    guess, error = call, other
                    self._guesses[handler.where] = guess
                    break
        fullest = guess.with_arguments(arguments.filled(guess.arguments))
        for path, schema in _scalars(arguments, fullest.arguments):
            if get(guess.arguments, *path) is ABSENT:
                fullest = next(self._options(handler, fullest, path, schema, Fit.SAME_KIND), fullest)
        extras = (name for name in fullest.arguments if name not in guess.arguments)
        singly = (
            fullest.with_arguments(guess.arguments | {name: fullest.arguments[name]}) for name in extras
        )
        for call in (*singly, fullest):
            if await attempt(call) is None:
                return

    def _options(
        self, handler: Handler, call: Call, path: Path, schema: Schema, worst: Fit, error: str = ""
    ) -> Iterator[Call]:
        """The call with other values at a place, the most promising first. An error may name good ones."""
        arguments, name = self._arguments[handler.where], name_at(path)
        suiting = self._suiting(handler, path, schema)
        yield from (with_given(call, path, one, handler) for fit, one in suiting[:3] if fit <= Fit.LIKE_NAME)
        own = arguments.suggested(schema, name)
        if worst is Fit.ANY and _is_closed(arguments, schema):
            own += arguments.edges(schema, name)
        yield from (call.with_arguments(put(call.arguments, path, one)) for one in own)
        yield from (with_given(call, path, one, handler) for fit, one in suiting[:4] if fit <= Fit.SAME_KIND)
        if worst is Fit.ANY:
            guesses: list[str | int] = ["1", 0]
            if handler.is_read_only:
                # What a message offers in place of a bad value is a list after its last colon.
                said = list(given_values.words_in(error.rpartition(": ")[2]))[:3] if "," in error else []
                guesses[:0] = [*[".", os.getcwd()] * is_for_a_path(name), *said]
            fitting = (one for one in map(Given, guesses) if arguments.fits(one.value, schema))
            usable = [
                one for one in fitting if one.value == 0 or given_values.fit(one, name, handler) is not None
            ]
            yield from (
                with_given(call, path, one, handler) for one in (*usable, *(one for _, one in suiting))
            )

    def _suiting(self, handler: Handler, path: Path, schema: Schema) -> list[tuple[Fit, Given]]:
        arguments, name = self._arguments[handler.where], name_at(path)
        others = (
            one for one in self._given.values() if not one.source or one.source[0].where != handler.where
        )
        fits = ((given_values.fit(one, name, handler), one) for one in others)
        best: dict[object, tuple[Fit, Given]] = {}
        for fit, one in sorted(
            ((fit, one) for fit, one in fits if fit is not None), key=lambda pair: pair[0]
        ):
            if len(best) < _SWEPT and arguments.fits(one.value, schema):
                best.setdefault(one.value, (fit, one))
        return list(best.values())

    async def _attempt(self, handler: Handler, call: Call, as_known: Call | None = None) -> Exchange | None:
        """A success is kept as `as_known`, if that is given."""
        if _key(call) in self._replies:
            return self._replies[_key(call)]
        played = await self._play(call.case(handler, self._revision))
        reply = self._replies[_key(call)] = self._reply(played, len(call.before)) if played else None
        if played is None or played.own_seconds >= SLOW_CALL or played.trace.ended:
            self._slow.add(handler.where)
        if played and any(one.where == handler.where for one in played.judgement.failures):
            self._faulty.append(as_known or call)
        if reply and reply.succeeded and (as_known or not _READS_AS_FAILURE.match(error_text(reply.reply))):
            self.good.setdefault(handler.where, []).append(as_known or call)
            self._keep(given_values.given_by(handler, as_known or call, reply.result))
        return reply

    def _reply(self, played: CaseResult, earlier: int = 0) -> Exchange | None:
        """To the request that follows this many."""
        assert isinstance(played.view, ServerView)
        count_calls(played.view, self.counts)
        requests = [x for x in played.view.exchanges if x.kind == "request"]
        return next((x for x in requests[earlier:] if x.replies), None)

    def _keep(self, found: list[Given]) -> None:
        for one in found:
            if len(self._given) < _MOST_GIVEN and not any(text in str(one.value) for text in self._private):
                is_made = one.is_made and one.value not in self._seen
                self._given.setdefault((one.value, one.key), replace(one, is_made=is_made))
        self._seen.update(one.value for one in found if not one.is_made)

    async def _note_if_doomed(self, handler: Handler) -> None:
        """It is if it has nothing to guess, and fails for a client that can answer whatever it may ask."""
        arguments = self._arguments[handler.where]
        call = Call(handler.where, arguments.least())
        tried = self._replies.get(_key(call))
        is_closed = all(_is_closed(arguments, one) for one in properties(handler.schema).values())
        needs_task = get(handler.item, "execution", "taskSupport") == "required"
        if not (tried and has_failed(tried) and is_closed and tried.is_valid) or needs_task:
            return
        scenes = Scenes(self._runner.target.spec[self._revision], self._catalog)
        played = await self._play(
            scenes.case(*call.case(handler, self._revision).steps, declaring=scenes.capable)
        )
        if played and (reply := self._reply(played)) and has_failed(reply):
            assert isinstance(played.view, ServerView)
            needs_more = reply.code in (_NEEDS_A_URL, _NEEDS_A_CAPABILITY)
            if not any("id" in one.message for one in played.view.initiated) and not needs_more:
                self.failing.append((handler.method, handler.params(call.arguments), False))


def _private(launch: Launch) -> set[str]:
    """The server's variables and headers, which a tool may give out and which may be secret."""
    if isinstance(launch, Url):
        values = [word for _, value in launch.headers for word in value.split()]
    else:
        values = [*dict(launch.env or os.environ).values()]
    return {value for value in values if len(value) >= 8 and not os.path.isabs(value)}


def _key(call: Call) -> bytes:
    return encode([call.where, call.arguments, call.before])


def _scalars(arguments: Arguments, value: Json) -> list[tuple[Path, Schema]]:
    found = (
        (path, schema)
        for path, schema in arguments.places(value)
        if type(get(value, *path)) in (str, int, bool)
    )
    return list(islice(found, _MOST_PLACES))


def _is_closed(arguments: Arguments, schema: Schema) -> bool:
    """True if it allows only a few values, which it lists."""
    return all(
        choices(arm) or arm.get("type") in ("boolean", "null") for arm in arguments.shapes.arms(schema)
    )


def _mentions(text: str, value: Json) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", text))
