"""How cancellations, and the ids that a server gives its own requests, are compared."""

import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.oracle.compare import compared, outcome
from model.protocol import failure, notification, success
from model.views import view_of_turns
from oracle.test_compare import BREAKING, CALL, COMPATIBLE, LOG, differences, failing, on_stdio, saying


def asking_twice(first, second, cancelled):
    cancel = notification("notifications/cancelled", requestId=cancelled)
    requests = (envelope("roots/list", {"_meta": {"progressToken": id}}, id) for id in (first, second))
    return on_stdio(CALL, *requests, cancel, saying())


@pytest.mark.parametrize(("old", "new"), [((2, 3), (3, 4)), (("r-2", "r-3"), ("r-7", "r-8"))])
def test_a_servers_count_of_its_own_requests_is_no_difference(old, new):
    assert differences(asking_twice(*old, old[0]), asking_twice(*new, new[0])) == []


@pytest.mark.parametrize("start", [1, 2, 100])
def test_a_server_that_cancels_another_of_its_requests_differs_whatever_its_count(start):
    olds = [asking_twice(n, n + 1, n) for n in (2, 4, 6)]
    news = [asking_twice(n, n + 1, n + 1) for n in (start, start + 2, start + 4)]
    (found,) = compared(olds, news).differences
    assert found.grade is BREAKING
    assert '"(the id of roots/list 2)" for /params/requestId' in found.title


def test_a_cancellation_that_names_no_request_differs():
    (found,) = differences(asking_twice(2, 3, 2), asking_twice(2, 3, "2"))
    assert (found.grade, 'has "2" for /params/requestId' in found.title) == (BREAKING, True)


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        ([saying()], [], COMPATIBLE),
        ([saying()], [failure(1, 0)], COMPATIBLE),
        ([saying()], [failing("cancelled")], COMPATIBLE),
        ([saying()], [success(1, 7)], BREAKING),
        ([failure(1, 0)], [], BREAKING),
        ([failure(1, 0)], [failure(1, -32800)], BREAKING),
    ],
)
def test_a_cancelled_request_may_lose_its_result_but_not_the_error_that_ends_it(old, new, grade):
    cancel = notification("notifications/cancelled", requestId=1)
    sides = (outcome(view_of_turns(V2025_11_25, [CALL], [cancel, *said])) for said in (old, new))
    (found,) = differences(*sides)
    assert (found.grade, "a cancelled request" in found.title) == (grade, True)


def cancelling(request, said, later):
    cancel = notification("notifications/cancelled", requestId=1)
    turns = [request], [cancel, *said], [CALL | {"id": 2}, later | {"id": 2}]
    return outcome(view_of_turns(V2025_11_25, *turns))


@pytest.mark.parametrize(
    ("request_", "later", "grades"),
    [
        (CALL, saying(), []),
        (CALL, saying("b"), []),
        (CALL, failure(1, -32800), [BREAKING]),
        (envelope("ping"), saying("b"), [BREAKING]),
    ],
    ids=["the same", "an effect of the tool", "a refusal", "no tool to have an effect"],
)
def test_giving_a_request_up_excuses_only_what_it_could_have_done(request_, later, grades):
    served = [LOG, saying() if request_ is CALL else success(1, {})]
    lost = differences(cancelling(request_, served, saying()), cancelling(request_, [], later))
    gained = differences(cancelling(request_, [], saying()), cancelling(request_, served, later))
    assert [one.grade for one in lost] == [one.grade for one in gained] == [COMPATIBLE, *grades]


def test_a_server_that_begins_to_repeat_its_own_token_differs():
    def asking_with(*tokens):
        pings = (envelope("ping", {"_meta": {"progressToken": one}}, id) for id, one in enumerate(tokens))
        return on_stdio(CALL, *pings, saying())

    (found,) = differences(asking_with(7, 8), asking_with(7, 7))
    assert "an integer that was used before" in found.title
    assert differences(asking_with(7, 7), asking_with(8, 8)) == []
