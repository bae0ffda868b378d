from __future__ import annotations

import sys
import warnings


class SlotwiseError(Exception):
    """The base of all errors here. The message is fit to show, and `status` is the HTTP status if an answer came."""

    def __init__(self, message: str, status: int | None = None, lies_with_peer: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.lies_with_peer = lies_with_peer


class Refused(SlotwiseError):
    """The request will not work as given."""


class Unreachable(SlotwiseError):
    """No usable answer came, so asking later may work."""


class SchedulerFault(SlotwiseError):
    """The scheduler met a fault of its own."""


class WaitTimeout(SlotwiseError, TimeoutError):
    """`wait` gave up. The runs go on."""


class SlotwiseWarning(UserWarning):
    """It was done, but perhaps not as meant."""


def warn(message: str) -> None:
    """Warns at the user's own line, however deep in this package the cause was found."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SlotwiseWarning, stacklevel=level)
