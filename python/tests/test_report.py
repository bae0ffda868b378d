from __future__ import annotations

import io
import math
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from slotwise import Client, SlotwiseWarning, report


class Tensor:
    """Behaves as PyTorch's does, which is too large to install for this."""

    def __init__(self, *values: float) -> None:
        self.values = values

    def item(self) -> float:
        if len(self.values) != 1:
            raise RuntimeError(f"a Tensor with {len(self.values)} elements cannot be converted to Scalar")
        return self.values[0]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.float32(0.5), "0.5"),
        (np.float64("nan"), "NaN"),
        (np.float16("-inf"), "-Infinity"),
        (np.longdouble(0.25), "0.25"),
        (np.int64(7), "7"),
        (np.bool_(True), "true"),
        (np.array([1.5]), "1.5"),
        (Tensor(0.75), "0.75"),
        (Decimal("0.1"), "0.1"),
        (Path("out/b.pt"), '"out/b.pt"'),
        ("é\n", r'"\u00e9\n"'),
        (None, "null"),
    ],
)
def test_prints_a_scalar_of_any_library(value: object, text: str, capsys: pytest.CaptureFixture[str]) -> None:
    report(step=np.int32(3), x=value)
    assert capsys.readouterr().out == f'@slotwise {{"step": 3, "x": {text}}}\n'


@pytest.mark.parametrize("value", [np.zeros(2), Tensor(1, 2), [1], {"a": 1}, 1j, object()])
def test_warns_of_what_is_no_scalar_and_reports_the_rest(value: object, capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.warns(SlotwiseWarning, match="'x' is not reported") as caught:
        report(x=value, acc=1)
    assert caught[0].filename == __file__
    assert capsys.readouterr().out == '@slotwise {"x": [], "acc": 1}\n'


def test_writes_its_line_at_once_and_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    writes: list[bytes] = []

    class File(io.BytesIO):
        def write(self, data: Any) -> int:
            writes.append(bytes(data))
            return len(data)

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BufferedWriter(File())))
    print("epoch 1")
    report({"val/acc": 0.5}, values=1)
    assert writes == [b"epoch 1\n", b'@slotwise {"val/acc": 0.5, "values": 1}\n']


def test_loads_nothing_heavy() -> None:
    script = "import sys, slotwise; slotwise.report(a=1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], text=True).split()
    assert "slotwise._report" in loaded
    assert not {"ssl", "http", "socket", "subprocess", "numpy", "botocore"} & set(loaded)


def test_the_scheduler_takes_what_it_prints(client: Client) -> None:
    script = r"""
import sys, slotwise
sys.stderr.write("\r 50%|##  |"); sys.stderr.flush()
slotwise.report({"val/é": 1e-7}, step=2, loss=float("nan"), top=float("inf"), ok=True, model="b.pt", wide=[1])
"""
    run = client.wait(client.submit(command=[sys.executable, "-c", script]))
    assert run["kind"] == "run"
    assert (run["status"], run["step"], run["malformedReports"]) == ("succeeded", 2, 0)
    expected = {"val/é": 1e-7, "loss": math.nan, "top": math.inf, "ok": True, "model": "b.pt"}
    assert run["results"] == pytest.approx(expected, nan_ok=True)
    assert "wide" in run["reportNotices"][0]
