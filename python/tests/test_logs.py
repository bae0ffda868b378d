from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ENDED_RUN, Answer, Scheduler, Stub

from slotwise import Client, Unreachable

SILENT_PEER = Answer(503, {"type": "urn:slotwise:peer", "detail": "the peer is silent"})


def test_reads_a_log_of_many_pages_whole_or_from_its_end(client: Client) -> None:
    id = client.submit(command=["seq", 25_000])
    client.wait(id)
    lines = [f"{number}\n" for number in range(1, 25_001)]
    assert client.logs(id).splitlines(keepends=True) == lines
    assert client.logs(id, tail=22_000).splitlines(keepends=True) == lines[-22_000:]
    assert client.logs(id, tail=1) == "25000\n"


def test_follows_a_run_through_its_attempts(client: Client) -> None:
    script = "if [ -e go ]; then echo second; else echo first; until [ -e go ]; do sleep 0.02; done; exit 1; fi"
    id = client.submit(shell=script, retries=1, retry_delay=0)
    lines = client.logs(id, follow=True)
    assert next(lines) == "first\n"
    Path("go").touch()
    assert [*lines] == ["second\n"]
    assert [*client.logs(id, follow=True, attempt=1)] == ["first\n"]


def test_a_run_that_never_started_has_no_log(client: Client) -> None:
    id = client.submit(shell="true", hold=True)
    assert client.logs(id) == ""
    client.cancel(id)
    assert [*client.logs(id, follow=True)] == []


def test_following_outlasts_a_restart(client: Client, scheduler: Scheduler) -> None:
    id = client.submit(shell="echo before; until [ -e go ]; do sleep 0.02; done; echo after")
    lines = client.logs(id, follow=True)
    assert next(lines) == "before\n"
    scheduler.stop()
    with ThreadPoolExecutor() as pool:
        rest = pool.submit(list, lines)
        scheduler.start()
        Path("go").touch()
        assert rest.result() == ["after\n"]
    assert client.wait(id)["status"] == "succeeded"


@pytest.mark.usefixtures("pauses")
def test_waits_for_a_silent_peer_as_long_as_the_run_lives(stub: Stub, remote: Client) -> None:
    running = Answer(200, {**ENDED_RUN, "status": "running"})
    last = {"text": "back\n", "lines": 1, "attempt": 1, "cursor": "c", "earlier": None, "more": False, "complete": True}
    stub.answers = [SILENT_PEER, running, SILENT_PEER, running, Answer(200, last), Answer(200, ENDED_RUN)]
    assert [*remote.logs("1", follow=True)] == ["back\n"]
    stub.answers = [SILENT_PEER, Answer(200, ENDED_RUN), SILENT_PEER]
    with pytest.raises(Unreachable, match="the peer is silent"):
        next(remote.logs("1", follow=True))
