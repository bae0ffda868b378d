from __future__ import annotations

import pickle
from pathlib import Path

import pytest
from support import ENDED_RUN, HANG_UP, Answer, Stub, write_private

from slotwise import Client, Refused, SchedulerFault, SlotwiseError, Unreachable, WaitTimeout

pytestmark = pytest.mark.usefixtures("pauses")

ON_AWS = Answer(200, {"hostProcesses": False})
RUNNING = Answer(200, {**ENDED_RUN, "status": "running"})
AWAY = Answer(503, {"detail": "it is starting"})


def test_sends_a_submission_again_under_the_same_key(stub: Stub, remote: Client, pauses: list[float]) -> None:
    stub.answers = [ON_AWS, HANG_UP, Answer(429), Answer(502), Answer(504), Answer(200, {"id": "7"})]
    assert remote.submit(shell="true") == "7"
    assert len(stub.seen) == 6
    assert len({(seen.headers["idempotency-key"], seen.body) for seen in stub.seen[1:]}) == 1
    assert [0.05 * 2**index <= pause <= 0.15 * 2**index for index, pause in enumerate(pauses)] == [True] * 4


def test_obeys_retry_after_up_to_ten_seconds(stub: Stub, remote: Client, pauses: list[float]) -> None:
    stub.answers[:0] = [Answer(429, None, (("retry-after", value),)) for value in ("3", "3600", "soon")]
    remote.get("1")
    assert pauses[:2] == [3, 10]
    assert pauses[2] < 1


@pytest.mark.parametrize(
    ("answer", "kind", "message", "tries"),
    [
        (AWAY, Unreachable, "^it is starting$", 5),
        (HANG_UP, Unreachable, "cannot reach the scheduler at http://127", 5),
        (Answer(503, {"type": "urn:slotwise:peer", "detail": "silent"}), Unreachable, "silent", 1),
        (Answer(500, {"detail": "a fault"}), SchedulerFault, "a fault", 1),
        (Answer(404, {"detail": "no run 1"}), Refused, "no run 1", 1),
        (Answer(403, {"message": "Forbidden"}), Refused, r"Forbidden \(HTTP 403\). Check that your AWS identity", 1),
        (Answer(200, "<html>"), Unreachable, "is not a scheduler's", 1),
    ],
)
def test_gives_up(
    stub: Stub, remote: Client, answer: Answer, kind: type[SlotwiseError], message: str, tries: int
) -> None:
    stub.answers = [answer]
    with pytest.raises(kind, match=message) as raised:
        remote.get("1")
    assert len(stub.seen) == tries
    # As when it comes out of a process pool.
    assert pickle.loads(pickle.dumps(raised.value)).status == (answer.status or None)


def test_waiting_rides_out_two_minutes_but_only_after_an_answer(
    stub: Stub, remote: Client, pauses: list[float]
) -> None:
    stub.answers = [AWAY]
    with pytest.raises(Unreachable):
        remote.wait("1")
    assert len(stub.seen) == 5
    stub.answers = [RUNNING, *[AWAY] * 20, Answer(200, ENDED_RUN)]
    assert remote.wait("1")["status"] == "succeeded"
    pauses.clear()
    stub.answers = [RUNNING, AWAY]
    with pytest.raises(Unreachable):
        remote.wait("1")
    assert 120 <= sum(pauses) < 126


def test_a_timeout_holds_during_an_outage(stub: Stub, remote: Client, pauses: list[float]) -> None:
    stub.answers = [RUNNING, Answer(429, {"message": "Too Many Requests"}, (("retry-after", "10"),))]
    with pytest.raises(WaitTimeout, match="Too Many Requests"):
        remote.wait("1", timeout=3)
    assert sum(pauses) == pytest.approx(3)


def test_only_the_home_folders_token_may_be_refused_for_a_while(stub: Stub, remote: Client, home: Path) -> None:
    write_private(home / "server.json", {"url": stub.url, "token": "old"})
    answers = [RUNNING, Answer(401, {"detail": "wrong token"}), Answer(200, ENDED_RUN)]
    stub.answers = [*answers]
    assert Client().wait("1")["status"] == "succeeded"
    stub.answers = [*answers]
    with pytest.raises(Refused, match="wrong token"):
        remote.wait("1")


def test_cancel_follows_a_long_change_through_an_outage(stub: Stub, remote: Client) -> None:
    stub.answers = [Answer(200, {"id": "c-1", "done": False}), *[AWAY] * 6, Answer(200, {"id": "c-1", "done": True})]
    assert remote.cancel("1")["done"]
    assert stub.seen[-1].path == "/v1/changes/c-1"
