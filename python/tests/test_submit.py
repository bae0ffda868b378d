from __future__ import annotations

import json
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import CLI, GIT, Answer, Stub

from slotwise import Client, Refused, SlotwiseWarning, WaitTimeout


def spec_of(client: Client, id: str) -> dict[str, Any]:
    run = client.get(id)
    assert run["kind"] == "run"
    return run["spec"]


@pytest.mark.usefixtures("client")
def test_a_script_runs_its_neighbour_with_no_settings(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PASSWORD", "stays here")
    Path("train.py").write_text("import os, sys, slotwise; print(sys.prefix, os.environ.get('PASSWORD'))")
    script = (
        "import slotwise as s; id = s.submit(command=['python', 'train.py']); print(s.wait(id)['status'], s.logs(id))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["succeeded", sys.prefix, "None"]


def test_sends_what_the_cli_sends(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("USER", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "X"):
        monkeypatch.setenv(name, "C")
    Path("sub").mkdir()
    spec = {"shell": "true", "hold": True, "cwd": "sub", "logDir": "~/logs", "secrets": {"KEY": "file:key"}}
    Path("spec.json").write_text(json.dumps(spec))
    theirs = subprocess.check_output([*CLI, "run", "--file", "spec.json"], text=True).strip()
    assert spec_of(client, client.submit(spec)) == spec_of(client, theirs)
    assert spec["cwd"] == "sub"


def test_records_the_commit(client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SLOTWISE_GIT_TIMEOUT", "30s")
    subprocess.check_output([*GIT, "init", "--quiet"])
    subprocess.check_output([*GIT, "commit", "--allow-empty", "--message", "first"])
    commit = subprocess.check_output([*GIT, "rev-parse", "HEAD"], text=True).strip()
    assert client.get(client.submit(shell="true", hold=True))["git"] == {"commit": commit, "dirty": False}
    Path("new.py").touch()
    assert client.get(client.submit(shell="true", hold=True))["git"] == {"commit": commit, "dirty": True}
    assert client.get(client.submit(shell="true", hold=True, cwd="/"))["git"] is None
    monkeypatch.setenv("SLOTWISE_GIT_TIMEOUT", "0")
    assert client.get(client.submit(shell="true", hold=True))["git"] is None


def test_values_reach_the_job_as_python_spells_them(client: Client) -> None:
    words = [1.0, 1e-5, 2**63 + 1, np.int64(3), np.float64("inf"), Path("a b"), "$HOME é"]
    id = client.submit(
        command=("printf", "%s|", *words), retry_delay=timedelta(minutes=1), metadata={"a_b": 1.5}, gpus=None
    )
    client.wait(id)
    assert client.logs(id) == "1.0|1e-05|9223372036854775809|3|inf|a b|$HOME é|\n"
    spec = spec_of(client, id)
    assert (spec["retryDelay"], spec["metadata"]) == (60, {"a_b": 1.5})


def test_runs_a_pipeline_with_snake_case_steps(client: Client) -> None:
    steps = {
        "my_first": {"shell": "exit 3", "skip_exit_code": 3},
        "then": {"after": ["my_first"], "shell": "echo $my_name", "env": {"my_name": "kept"}},
    }
    id = client.submit(steps=steps)
    ended = client.wait(id)
    assert (ended["kind"], ended["status"]) == ("pipeline", "succeeded")
    assert client.logs(f"{id}.then") == "kept\n"


def test_a_key_submits_once(client: Client) -> None:
    assert client.submit(shell="true", key="clé 1") == client.submit(shell="true", key="clé 1")
    with pytest.raises(Refused) as refusal:
        client.submit(shell="false", key="clé 1")
    assert refusal.value.status == 409


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"command": "python train.py"}, "use `shell`"),
        ({"shell": "true", "gpuz": 1}, "gpuz"),
        ({"shell": "true", "sweep": {"lr": {1, 2}}}, "sweep: .* not a set"),
        ({"shell": "true", "upload": "."}, "slotwise task add"),
        ({"shell": "true", "key": ""}, "the key is empty"),
        ({"shell": "\udcff"}, "not valid Unicode"),
        ({"shell": "x" * 2**20}, "larger than 1024 KB"),
        ({"steps": ["a"]}, "steps"),
        ({"steps": {"a": "true"}}, "steps.a"),
        ({"task": "absent", "cwd": "sub"}, "absent"),
    ],
)
def test_refuses_a_bad_spec_by_its_cause(client: Client, fields: dict[str, Any], message: str) -> None:
    with pytest.raises(Refused, match=message):
        client.submit(**fields)


def test_a_timeout_stops_the_waiting_and_cancel_stops_the_runs(client: Client) -> None:
    id = client.submit(shell="true", count=3, seed=True, hold=True)
    with pytest.raises(WaitTimeout, match=f"{id} is still held") as timeout:
        client.wait(id, timeout=0.05)
    assert isinstance(timeout.value, TimeoutError)
    change = client.cancel(id)
    assert (change["done"], change["changed"]) == (True, 3)
    assert client.wait(id)["status"] == "cancelled"


@pytest.mark.parametrize("id", ["", "..", "1/cancel", "99999"])
def test_refuses_what_names_no_run(client: Client, id: str) -> None:
    with pytest.raises(Refused):
        client.get(id)


def test_keeps_the_callers_folder_and_variables_from_other_machines(stub: Stub, remote: Client) -> None:
    def sent_to(**info: object) -> Any:
        stub.answers = [Answer(200, info), Answer(200, {"id": "1"})]
        remote.submit(shell="true")
        return json.loads(stub.seen[-1].body)

    assert sent_to(hostProcesses=False) == {"shell": "true"}
    assert sent_to(hostProcesses=True, hostname=os.uname().nodename)["caller"] == {"cwd": os.getcwd()}
    with pytest.warns(SlotwiseWarning, match="jobs run on elsewhere"):
        assert sent_to(hostProcesses=True, hostname="elsewhere") == {"shell": "true"}


def test_passes_on_the_schedulers_warnings(stub: Stub, remote: Client) -> None:
    stub.answers = [Answer(200, {"hostProcesses": False}), Answer(200, {"id": "1", "warnings": ["it is paused"]})]
    with pytest.warns(SlotwiseWarning, match="it is paused"):
        assert remote.submit(shell="true") == "1"
