from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ._errors import Unreachable
from ._polling import Poller, has_ended


@dataclass
class LogReader:
    poller: Poller
    id: str
    follow: bool
    attempt: int | None
    party: str | None
    rank: int | None

    def lines(self, tail: int | None) -> Iterator[str]:
        is_one_attempt = self.attempt is not None
        cursor = None
        while True:
            page = self._page(cursor=cursor, tail=tail)
            if page["attempt"] is not None:
                self.attempt, cursor = page["attempt"], page["cursor"] or None
                for line in re.findall(r".*\n|.+", self._with_earlier(page, tail or 0)):
                    self.poller.quicken()
                    yield line
            # Whatever is written from now on is new, in this attempt or a later one.
            tail = None
            if page["more"]:
                continue
            if not self.follow or (page["complete"] and is_one_attempt):
                return
            if page["attempt"] is None or page["complete"]:
                self.attempt, cursor = self._next_attempt(), None
                if self.attempt is None:
                    return
            else:
                self.poller.rest()

    def _page(self, **place: Any) -> Any:
        """A silent peer's job may well go on, so its log is waited for as long as the run lives."""
        query = {"attempt": self.attempt, "party": self.party, "rank": self.rank, **place}
        may_go_on = self.follow
        while True:
            try:
                return self.poller.ask("getLogs", self.id, raise_for_peer=self.follow, **query)
            except Unreachable as error:
                if not (may_go_on and error.lies_with_peer):
                    raise
            may_go_on = not has_ended(self.poller.ask("getRun", self.id, fold=True)["status"])
            self.poller.rest()

    def _with_earlier(self, page: Any, lines: int) -> str:
        texts = [page["text"]]
        while (lines := lines - page["lines"]) > 0 and page["earlier"]:
            page = self._page(tail=lines, before=page["earlier"])
            texts.append(page["text"])
        return "".join(reversed(texts))

    def _next_attempt(self) -> int | None:
        """None when the run ends without one."""
        while True:
            run = self.poller.ask("getRun", self.id, fold=True)
            later = [each["number"] for each in run.get("attempts", []) if each["number"] > (self.attempt or 0)]
            if later or has_ended(run["status"]):
                return min(later, default=None)
            self.poller.rest()
