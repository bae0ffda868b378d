from __future__ import annotations

import math

import numpy as np
import pytest
from support import Answer, Stub

from slotwise import Client

# The result `lr` has a parameter's name, and `id` a column's.
REPORTS = """echo '@slotwise {"step": 1, "acc": 0}'; echo "@slotwise {\\"step\\": 2, \\"acc\\": $A, \\"lr\\": 7, \\"id\\": true}" """


def page(*params: dict[str, str], first: int = 0, cursor: str | None = None) -> Answer:
    row = {"status": "succeeded", "pruned": False, "step": None, "results": {}}
    runs = [{**row, "id": f"1.{index}", "params": each} for index, each in enumerate(params, first)]
    return Answer(200, {"best": None, "runs": runs, "cursor": cursor})


def test_ranks_a_sweep_in_flat_rows(client: Client) -> None:
    id = client.submit(shell=REPORTS, env={"A": "{{param.lr}}"}, sweep={"lr": np.array([1e-5, 0.5])}, goal="max:acc")
    client.wait(id)
    same = {"status": "succeeded", "pruned": False, "step": 2, "results.lr": 7, "results.id": True}
    assert client.results(id) == [
        {**same, "id": f"{id}.1", "best": True, "params.lr": 0.5, "results.acc": 0.5},
        {**same, "id": f"{id}.0", "best": False, "params.lr": 1e-5, "results.acc": 1e-5},
    ]
    assert [row["params.lr"] for row in client.results(id, sort="min:acc", limit=1, numbers=False)] == ["1e-05"]
    assert len(client.series(id)) == 6
    assert client.series(id, "acc", runs=[f"{id}.1"]) == [
        {"id": f"{id}.1", "name": "acc", "step": 1, "value": 0},
        {"id": f"{id}.1", "name": "acc", "step": 2, "value": 0.5},
    ]
    assert client.series(id, runs=[]) == []


def test_what_is_not_finite_is_a_float(client: Client) -> None:
    id = client.submit(shell=REPORTS, env={"A": "-Infinity"})
    client.wait(id)
    assert client.results(id)[0]["results.acc"] == -math.inf
    assert math.isnan(client.series(id, "acc")[-1]["value"])


def test_asks_for_the_series_of_any_number_of_runs(client: Client) -> None:
    id = client.submit(shell="true", count=101, seed=True, hold=True)
    assert client.series(id, runs=[row["id"] for row in client.results(id)]) == []


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["2", "-8", "9223372036854775809"], [2, -8, 9223372036854775809]),
        (["1", "1e-3", ".5"], [1.0, 0.001, 0.5]),
        (["1", "auto"], ["1", "auto"]),
        (["3.1", "3.10"], ["3.1", "3.10"]),
        (["007"], ["007"]),
        (["1e4567"], ["1e4567"]),
        (["1_000"], ["1_000"]),
    ],
)
def test_a_parameter_has_one_type(stub: Stub, remote: Client, texts: list[str], values: list[object]) -> None:
    stub.answers = [page(*({"x": text} for text in texts), {})]
    assert repr([row["params.x"] for row in remote.results("1")]) == repr([*values, None])


def test_reads_all_pages_and_lists_a_run_that_moved_once(stub: Stub, remote: Client) -> None:
    stub.answers = [page({}, {}, cursor="a b"), page({}, {}, first=1)]
    assert [row["id"] for row in remote.results("1")] == ["1.0", "1.1", "1.2"]
    assert stub.seen[1].path == "/v1/runs/1/results?cursor=a%20b"
