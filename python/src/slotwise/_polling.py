from __future__ import annotations

import math
from time import monotonic, sleep
from typing import Any, get_args

from ._api import Api
from ._errors import Refused, SlotwiseError
from ._transport import Transport
from ._types import EndStatus

FIRST_PAUSE_SECONDS = 0.02
PATIENCE_SECONDS = 120


def has_ended(status: str) -> bool:
    return status in get_args(EndStatus)


class Poller:
    """Paces repeated questions: quick at first, slower while nothing happens, and patient with a restart."""

    def __init__(self, transport: Transport, timeout: float | None = None) -> None:
        self._deadline = math.inf if timeout is None else monotonic() + timeout
        self._api = Api(transport, self._deadline)
        self._pause = FIRST_PAUSE_SECONDS
        # Each request to a deployment costs money, and only a local scheduler has tokens.
        self._longest_pause = 0.5 if transport.is_local or transport.has_token else 5
        self.was_answered = False

    @property
    def is_overdue(self) -> bool:
        return monotonic() >= self._deadline

    def ask(self, route: str, id: str, /, *, raise_for_peer: bool = False, **query: Any) -> Any:
        patience = math.inf
        while True:
            try:
                answer = self._api.call(route, id, **query)
            except SlotwiseError as error:
                if raise_for_peer and error.lies_with_peer:
                    self.was_answered = True
                    raise
                patience = min(patience, monotonic() + PATIENCE_SECONDS)
                if not self.was_answered or not self.may_pass(error) or monotonic() >= patience or self.is_overdue:
                    raise
                self.rest()
            else:
                self.was_answered = True
                return answer

    def may_pass(self, error: SlotwiseError) -> bool:
        # A restarted local scheduler can refuse its own old token just before it writes the new one.
        return not isinstance(error, Refused) or (error.status == 401 and not self._api.transport.has_token)

    def rest(self) -> None:
        sleep(max(0, min(self._pause, self._deadline - monotonic())))
        self._pause = min(self._pause * 1.3, self._longest_pause)

    def quicken(self) -> None:
        """Something happened, so more may happen soon."""
        self._pause = min(self._pause, self._longest_pause / 5)
