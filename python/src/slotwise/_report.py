from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from ._errors import warn


def report(values: Mapping[str, object] | None = None, /, **named: object) -> None:
    """Reports results from a job: `report(step=3, acc=0.91)`, or `report({"val/acc": 0.91}, step=3)`.

    It only prints a line, so it needs no scheduler. A value that cannot be a result is dropped with a warning.
    """
    fields = {str(name): _result(name, value) for name, value in {**(values or {}), **named}.items()}
    # With nothing else in the buffer the line is one write, which no other process can cut into.
    sys.stdout.flush()
    sys.stdout.write(f"@slotwise {json.dumps(fields)}\n")
    sys.stdout.flush()


def _result(name: str, value: Any) -> object:
    try:
        if hasattr(value, "item"):
            value = value.item()
        if value is None or isinstance(value, (int, float, str)):
            return value
        return os.fsdecode(value) if isinstance(value, os.PathLike) else float(value)
    except (TypeError, ValueError, RuntimeError) as error:
        warn(f"{name!r} is not reported, as it is not one number, text or switch: {error}")
        # The scheduler drops a list too, and says so in `slotwise show`.
        return []
