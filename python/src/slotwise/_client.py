from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, cast, overload

from ._api import Api
from ._caller import with_caller
from ._connect import connect
from ._errors import Refused, SlotwiseError, WaitTimeout, warn
from ._git import git_query
from ._logs import LogReader
from ._merge import lay_over
from ._polling import Poller, has_ended
from ._rows import points_of, rows_of, with_floats
from ._spec import Spec, spec_of
from ._tasks import Tasks
from ._types import Change, Point, Row, Run, RunSet

RUNS_PER_SERIES_REQUEST = 100


class Client:
    """A client of one scheduler: by default the one that `slotwise` in a shell would use.

    That is chosen at the first call and then kept, since an id means another run elsewhere. Threads may share a client.
    """

    def __init__(self, *, url: str | None = None, context: str | None = None, token: str | None = None) -> None:
        self._choice = (url, context, token)
        self.tasks = Tasks(lambda: self._api)

    @cached_property
    def _api(self) -> Api:
        return Api(connect(*self._choice))

    def submit(
        self,
        spec: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        from_run: str | None = None,
        **fields: Any,
    ) -> str:
        """Submits a run, a sweep or a pipeline, and returns its id. The same `key` never submits twice.

        Fields are those of a spec file, in snake_case or camelCase: `submit(command=["python", "train.py"], gpus=1)`.
        With `from_run`, they are laid over the spec, parameters and seed of that earlier one.
        """
        typed = spec_of(spec, fields)
        if from_run is None:
            body = with_caller(self._api, typed, lambda: self.tasks._spec_under(typed))
        else:
            body = self._over_earlier(from_run, typed)
        submission = self._api.call("submitRun", body=body, key=key, **git_query(body))
        for warning in submission.get("warnings", []):
            warn(warning)
        return str(submission["id"])

    def _over_earlier(self, id: str, typed: Spec) -> Spec:
        """It keeps its folder, and another user's run gets the caller's own variables."""
        if "task" in typed:
            raise Refused("give either from_run or task, not both")
        earlier: Spec = self._api.call("getRunSpec", id)["spec"]
        changes = with_caller(self._api, typed, lambda: earlier)
        own = changes.pop("caller", {})
        if "caller" in earlier and "env" in own:
            earlier["caller"].setdefault("env", own["env"])
        return lay_over(earlier, changes)

    def get(self, id: str) -> Run | RunSet:
        """A run, or the summary of a sweep or pipeline."""
        return _entry(self._api.call("getRun", id, fold=True))

    def wait(self, id: str, *, timeout: float | None = None) -> Run | RunSet:
        """Returns when it has ended, however it ended. After `timeout` seconds it raises WaitTimeout."""
        poller = Poller(self._api.transport, timeout)
        while True:
            try:
                entry = poller.ask("getRun", id, fold=True)
            except SlotwiseError as error:
                if poller.was_answered and poller.is_overdue and poller.may_pass(error):
                    raise WaitTimeout(f"{id} was not seen to end in {timeout} s: {error}") from error
                raise
            if has_ended(entry["status"]):
                return _entry(entry)
            if poller.is_overdue:
                raise WaitTimeout(f"{id} is still {entry['status']} after {timeout} s")
            poller.rest()

    @overload
    def logs(
        self,
        id: str,
        *,
        follow: Literal[False] = False,
        tail: int | None = None,
        attempt: int | None = None,
        party: str | None = None,
        rank: int | None = None,
    ) -> str: ...

    @overload
    def logs(
        self,
        id: str,
        *,
        follow: Literal[True],
        tail: int | None = None,
        attempt: int | None = None,
        party: str | None = None,
        rank: int | None = None,
    ) -> Iterator[str]: ...

    def logs(
        self,
        id: str,
        *,
        follow: bool = False,
        tail: int | None = None,
        attempt: int | None = None,
        party: str | None = None,
        rank: int | None = None,
    ) -> str | Iterator[str]:
        """The log of a run's latest attempt so far. With `follow`, its lines as they come, until the run has ended."""
        lines = LogReader(Poller(self._api.transport), id, follow, attempt, party, rank).lines(tail)
        return lines if follow else "".join(lines)

    def cancel(self, id: str) -> Change:
        """Cancels a run, a sweep or a pipeline. Jobs may still be stopping when it returns."""
        change: Change = self._api.call("cancelRun", id)
        poller = Poller(self._api.transport)
        poller.was_answered = True
        while not change["done"]:
            poller.rest()
            change = poller.ask("getChange", change["id"])
        return change

    def results(self, id: str, *, sort: str | None = None, limit: int | None = None, numbers: bool = True) -> list[Row]:
        """A flat row for each run, best first. `sort` is NAME, max:NAME or min:NAME, in place of the goal.

        A parameter whose values are all numbers is given as numbers, unless `numbers` is false.
        """
        # A run that moves down between two pages comes twice.
        runs: dict[str, Any] = {}
        best = None
        for page in self._api.pages("getResults", id, sort=sort, limit=limit):
            best = best or page["best"]
            runs.update((run["id"], run) for run in page["runs"])
            if limit and len(runs) >= limit:
                break
        return rows_of([*runs.values()][:limit], best, numbers)

    def series(self, id: str, name: str | None = None, *, runs: Sequence[str] | None = None) -> list[Point]:
        """A row for each point reported with a step. `name` picks a metric, and `runs` some runs of a sweep."""
        picks = [None] if runs is None else _batches([runs] if isinstance(runs, str) else [*runs])
        pages = (page for pick in picks for page in self._api.pages("getSeries", id, name=name, runs=pick))
        return points_of(each for page in pages for each in page["series"])


def _batches(ids: list[str]) -> Sequence[str | None]:
    return [",".join(ids[at : at + RUNS_PER_SERIES_REQUEST]) for at in range(0, len(ids), RUNS_PER_SERIES_REQUEST)]


def _entry(entry: dict[str, Any]) -> Run | RunSet:
    if entry["kind"] == "run":
        entry["results"] = with_floats(entry.get("results", {}))
    return cast("Run | RunSet", entry)


_default = Client()
submit = _default.submit
get = _default.get
wait = _default.wait
logs = _default.logs
cancel = _default.cancel
results = _default.results
series = _default.series
tasks = _default.tasks
