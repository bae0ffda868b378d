from __future__ import annotations

import builtins
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

from ._api import Api
from ._caller import with_caller
from ._spec import Spec, spec_of
from ._types import Task, TaskSummary


class Tasks:
    """Saved specs that schedules and runs start from."""

    def __init__(self, api: Callable[[], Api]) -> None:
        self._api = api

    def add(self, name: str, spec: Mapping[str, Any] | None = None, *, key: str | None = None, **fields: Any) -> Task:
        """Saves a task. With `task=`, it is a copy of that one with these fields laid over it."""
        # A chain of triggers counts on from the resolver or job that saves a task.
        cause = os.environ.get("SLOTWISE_FIRING_ID") or os.environ.get("SLOTWISE_RUN_ID")
        typed = spec_of({"cause": cause}, spec, fields, {"name": name})
        body = with_caller(self._api(), typed, lambda: self._spec_under(typed))
        return cast(Task, self._api().call("addTask", body=body, key=key))

    def get(self, id_or_name: str) -> Task:
        """A name stands for the newest unarchived task so named."""
        # API Gateway decodes a path before it routes, so such a name is looked up by query.
        found = self.find(name=id_or_name) if re.search(r"[/%?#]|^\.\.?$", id_or_name) else None
        return cast(Task, self._api().call("getTask", found["id"] if found else id_or_name))

    def list(
        self, *, name: str | None = None, project: str | None = None, tags: Sequence[str] = (), archived: bool = False
    ) -> builtins.list[TaskSummary]:
        """The tasks that match everything given, newest first. `archived` includes archived ones."""
        return [*self._matching(tags, name=name, project=project, archived=archived)]

    def find(
        self, *, name: str | None = None, project: str | None = None, tags: Sequence[str] = ()
    ) -> TaskSummary | None:
        """The newest unarchived task that matches everything given."""
        return next(self._matching(tags, name=name, project=project), None)

    def _spec_under(self, spec: Spec) -> Spec:
        return self.get(str(spec["task"]))["spec"] if "task" in spec else {}

    def _matching(self, tags: Sequence[str], **query: object) -> Iterator[TaskSummary]:
        wanted = [tags] if isinstance(tags, str) else [*tags]
        for page in self._api().pages("listTasks", tag=wanted[0] if wanted else None, **query):
            yield from (task for task in page["tasks"] if set(wanted) <= set(task["tags"]))
