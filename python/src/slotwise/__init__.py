"""Submit jobs to Slotwise, report metrics from them, and read the results."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import Refused, SchedulerFault, SlotwiseError, SlotwiseWarning, Unreachable, WaitTimeout
from ._report import report
from ._types import Attempt, Best, Change, Point, Row, Run, RunSet, Status, Task, TaskSummary

__all__ = [
    "Attempt",
    "Best",
    "Change",
    "Client",
    "Point",
    "Refused",
    "Row",
    "Run",
    "RunSet",
    "SchedulerFault",
    "SlotwiseError",
    "SlotwiseWarning",
    "Status",
    "Task",
    "TaskSummary",
    "Unreachable",
    "WaitTimeout",
    "cancel",
    "get",
    "logs",
    "report",
    "results",
    "series",
    "submit",
    "tasks",
    "wait",
]

if TYPE_CHECKING:
    from ._client import Client, cancel, get, logs, results, series, submit, tasks, wait
else:
    # A job that only reports does not load HTTP and TLS.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'slotwise' has no attribute {name!r}")
        return getattr(import_module("._client", __name__), name)

    def __dir__() -> "list[str]":
        return __all__
