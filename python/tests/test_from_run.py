from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pytest
from support import CLI

from slotwise import Client, Refused


def test_runs_a_trial_again_with_changes_in_its_own_folder(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = os.getcwd()
    command = ["sh", "-c", 'echo "$0 $1 $PWD"', "{{param.lr}}", "{{param.epochs}}"]
    sweep = client.submit(command=command, sweep={"lr": [0.1, 0.2]}, params={"epochs": 1})
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    id = client.submit(from_run=f"{sweep}.1", params={"epochs": 100})
    client.wait(id)
    assert client.logs(id) == f"0.2 100 {folder}\n"
    with pytest.raises(Refused, match="not both"):
        client.submit(from_run=id, task="train")


@pytest.mark.filterwarnings("ignore::slotwise.SlotwiseWarning")
@pytest.mark.parametrize(
    ("earlier", "changes"),
    [
        (
            {"shell": "true", "env": {"A": "1", "B": "2"}, "secrets": {"C": "file:c"}, "metadata": {"a": {"b": 1}}},
            {"command": ["true"], "env": {"C": "3"}, "secrets": {"A": "file:a"}, "metadata": {"a": {"c": 2}}},
        ),
        (
            {"shell": "true", "sweep": {"a": [1, 2], "b": [3]}, "sample": {"c": "int(1,9)"}, "params": {"d": 4}},
            {"params": {"a": 5}, "trials": [{"c": 6}], "sample": {"d": "int(1,9)"}},
        ),
        ({"shell": "true", "trials": [{"a": 1, "b": 1}, {"a": 2, "b": 1}, {"b": 2}]}, {"params": {"a": 3}}),
        (
            {"steps": {"one": {"shell": "true", "trials": [{"a": 1}, {"a": 2}]}, "two": {"shell": "true"}}},
            {"steps": {"one": {"sweep": {"a": [3]}, "cwd": "sub"}}},
        ),
    ],
)
def test_lays_changes_over_as_the_cli_does(client: Client, earlier: dict[str, Any], changes: dict[str, Any]) -> None:
    id = client.submit(earlier, hold=True)
    changes = {**changes, "hold": True}
    Path("changes.json").write_text(json.dumps(changes))
    theirs = subprocess.check_output([*CLI, "run", "--from", id, "--file", "changes.json"], text=True).strip()
    assert client._api.call("getRunSpec", client.submit(changes, from_run=id)) == client._api.call("getRunSpec", theirs)
