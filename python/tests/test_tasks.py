from __future__ import annotations

import json
import os
from pathlib import Path

import pytest
from support import Answer, Stub

from slotwise import Client, Refused


def test_saves_finds_and_runs_tasks(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    old = client.tasks.add("data/v?", shell="pwd", project="vision", tags=["prod", "big"])
    new = client.tasks.add("data/v?", task=old["id"], tags=["prod"], max_wait="1h")
    assert client.tasks.get("data/v?") == new
    assert client.tasks.get(old["id"]) == old
    assert [task["id"] for task in client.tasks.list(project="vision", tags="prod")] == [new["id"], old["id"]]
    found = client.tasks.find(tags=["prod", "big"])
    assert found and found["id"] == old["id"]
    assert client.tasks.find(project="absent") is None

    saved_in = os.getcwd()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    id = client.submit(task=new["id"])
    client.wait(id)
    assert client.logs(id) == f"{saved_in}\n"


def test_a_key_saves_once(client: Client) -> None:
    assert client.tasks.add("once", shell="true", key="k") == client.tasks.add("once", shell="true", key="k")


def test_refuses_an_unknown_task(client: Client) -> None:
    with pytest.raises(Refused, match="absent"):
        client.tasks.get("absent")


def test_says_which_firing_or_run_saves_a_task(stub: Stub, remote: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    stub.answers = [Answer(200, {"hostProcesses": False})]
    for variable, cause in (("SLOTWISE_RUN_ID", "7"), ("SLOTWISE_FIRING_ID", "nightly-1")):
        monkeypatch.setenv(variable, cause)
        remote.tasks.add("next", shell="true")
        assert json.loads(stub.seen[-1].body)["cause"] == cause
