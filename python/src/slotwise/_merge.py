"""Lays changes over an earlier run's spec, as `slotwise run --from` does."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ._spec import Spec

_MAPS = ("env", "secrets", "limits", "params", "sweep", "sample")
# A name follows the last layer that has it, so it leaves each of these fields when one of its rivals brings it.
_RIVALS = {
    "env": ["secrets"],
    "secrets": ["env"],
    "params": ["sample"],
    "sweep": ["params", "sample", "trials"],
    "sample": ["params", "sweep", "trials"],
    "trials": ["params", "sweep", "sample"],
}


def lay_over(under: Spec, over: Spec) -> Spec:
    """Maps are merged by key; lists and single values are replaced."""
    merged = dict(under)
    for field, rival in (("shell", "command"), ("command", "shell")):
        if rival in over:
            merged.pop(field, None)
    for field in _RIVALS.keys() & under.keys():
        taken = {name for rival in _RIVALS[field] for name in _names_in(over.get(rival))}
        if taken & _names_in(under[field]):
            merged[field] = _without(under[field], taken)
            if merged[field] == [{}]:
                del merged[field]
    for field, value in over.items():
        if field in ("steps", "parties"):
            merged[field] = _by_key(merged.get(field), value, lay_over)
        elif field in _MAPS or field == "metadata":
            merged[field] = _deeply(merged.get(field), value)
        else:
            merged[field] = value
    return merged


def _names_in(value: object) -> set[str]:
    maps = value if isinstance(value, list) else [value]
    return {name for each in maps if isinstance(each, dict) for name in each}


def _without(value: Any, names: set[str]) -> Any:
    if isinstance(value, dict):
        return {name: each for name, each in value.items() if name not in names}
    # Trials that differed only in those names are now one.
    return [*{json.dumps(left): left for left in (_without(trial, names) for trial in value)}.values()]


def _deeply(under: Any, over: Any) -> Any:
    return _by_key(under, over, _deeply)


def _by_key(under: Any, over: Any, merge: Callable[[Spec, Spec], Any]) -> Any:
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    both = [key for key in over if isinstance(under.get(key), dict) and isinstance(over[key], dict)]
    return {**under, **over, **{key: merge(under[key], over[key]) for key in both}}
