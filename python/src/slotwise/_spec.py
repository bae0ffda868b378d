"""Turns Python's names and values into a spec's. The scheduler checks the rest."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from ._errors import Refused

Spec = dict[str, Any]


def spec_of(*layers: Mapping[str, Any] | None) -> Spec:
    """A later layer's field replaces an earlier one's. None leaves a field out."""
    fields = {_camel(name): value for layer in layers for name, value in (layer or {}).items() if value is not None}
    spec = {name: _field(name, value) for name, value in fields.items()}
    if not re.fullmatch(r"[0-9a-f]{64}", str(spec.get("upload", "0" * 64))):
        raise Refused(
            "upload: the Python package does not pack folders. "
            "Save a task with `slotwise task add NAME --upload DIR -- COMMAND`, and submit(task=NAME)."
        )
    return spec


def _camel(name: str) -> str:
    return re.sub(r"_([a-z])", lambda found: found[1].upper(), str(name))


def _field(name: str, value: Any) -> Any:
    if name in ("steps", "parties") and isinstance(value, Mapping):
        return {key: spec_of(part) if isinstance(part, Mapping) else _plain(part, name) for key, part in value.items()}
    return _plain(value, name)


def _plain(value: Any, field: str) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # A job gets a number as Python spells it. In JSON, 1.0 would become 1, and a long seed would lose digits.
    if isinstance(value, float):
        return value if field == "metadata" and math.isfinite(value) else repr(value)
    if isinstance(value, int) and abs(value) >= 2**53:
        return str(value)
    if value is None or isinstance(value, (int, str)):
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain(each, field) for name, each in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return [_plain(each, field) for each in value]
    raise Refused(f"{field}: expected text, numbers, switches, lists and maps, not a {type(value).__name__}")
