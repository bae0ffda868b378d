"""Turns the scheduler's results into what a DataFrame takes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

from ._types import Point, Row

_WHOLE = r"[-+]?(0|[1-9]\d{0,19})"
_NUMBER = rf"({_WHOLE}(\.\d*)?|[-+]?\.\d+)([eE][-+]?\d{{1,2}})?"


def with_floats(results: dict[str, Any]) -> dict[str, Any]:
    """JSON has only text for what is not finite."""
    return {name: float(each) if each in ("NaN", "Infinity", "-Infinity") else each for name, each in results.items()}


def rows_of(runs: list[Any], best: str | None, numbers: bool) -> list[Row]:
    """Each row has every column, with None for what its run lacks."""
    rows = [
        {
            "id": run["id"],
            "status": run["status"],
            "best": run["id"] == best,
            "pruned": run["pruned"],
            "step": run["step"],
        }
        for run in runs
    ]
    params = [run["params"] for run in runs]
    results = [with_floats(run["results"]) for run in runs]
    for prefix, maps in (("params", params), ("results", results)):
        for name in sorted({name for each in maps for name in each}):
            column = [each.get(name) for each in maps]
            for row, value in zip(rows, _as_numbers(column) if numbers and maps is params else column):
                row[f"{prefix}.{name}"] = value
    return rows


def _as_numbers(column: list[Any]) -> list[Any]:
    """All of it or none, so that a column has one type. Versions such as 3.1 and 3.10 must stay apart."""
    texts = set(column) - {None}
    for pattern, kind in ((_WHOLE, int), (_NUMBER, float)):
        if all(re.fullmatch(pattern, text, re.ASCII) for text in texts) and len(set(map(kind, texts))) == len(texts):
            return [None if text is None else kind(text) for text in column]
    return column


def points_of(series: Iterable[Any]) -> list[Point]:
    return [
        Point(id=each["id"], name=each["name"], step=step, value=math.nan if value is None else float(value))
        for each in series
        for step, value in each["points"]
    ]
