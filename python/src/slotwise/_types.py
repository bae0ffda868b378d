"""The main fields of the scheduler's answers, named as in its JSON. Times are ISO 8601 in UTC."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

EndStatus = Literal["succeeded", "skipped", "failed", "timed-out", "cancelled", "upstream-failed"]
Status = Literal["held", "waiting", "queued", "starting", "running", "stopping", EndStatus]

Row = dict[str, Any]
"""`id`, `status`, `best`, `pruned` and `step`, then `params.NAME` and `results.NAME` for each name."""


class Point(TypedDict):
    id: str
    name: str
    step: float
    value: float


class _Outcome(TypedDict):
    status: Status
    reason: str | None
    endedAt: str | None


class Attempt(_Outcome):
    number: int
    exitCode: int | None
    startedAt: str | None


class Git(TypedDict):
    commit: str
    dirty: bool | None


class _Entry(_Outcome):
    id: str
    name: str
    group: str
    taskId: str | None
    user: str | None
    project: str | None
    git: Git | None
    createdAt: str


class Run(_Entry):
    kind: Literal["run"]
    exitCode: int | None
    startedAt: str | None
    index: int | None
    seed: int | None
    output: str
    outputDir: str | None
    spec: dict[str, Any]
    attempts: list[Attempt]
    bypassed: bool
    results: dict[str, float | str | bool]
    step: float | None
    pruned: bool
    malformedReports: int
    reportNotices: list[str]


class Best(TypedDict):
    id: str
    value: float


class RunSet(_Entry):
    """A sweep or a pipeline."""

    kind: Literal["sweep", "pipeline"]
    total: int
    counts: dict[Status, int]
    goal: str | None
    best: Best | None
    pruned: int


class Note(TypedDict):
    id: str
    reason: str


class Change(TypedDict):
    id: str
    done: bool
    changed: int
    unchanged: int
    notes: list[Note]


class TaskSummary(TypedDict):
    id: str
    name: str
    project: str | None
    tags: list[str]
    archived: bool
    user: str | None
    createdAt: str


class Task(TaskSummary):
    spec: dict[str, Any]
