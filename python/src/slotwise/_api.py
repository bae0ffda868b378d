"""Calls the routes of the HTTP API by name, with retries."""

from __future__ import annotations

import errno
import json
import math
import random
import re
import socket
import ssl
import uuid
from collections.abc import Iterator
from http.client import IncompleteRead
from time import monotonic, sleep
from typing import Any, NamedTuple
from urllib.parse import quote

from ._errors import Refused, SchedulerFault, SlotwiseError, Unreachable
from ._transport import Request, Response, Transport


class Route(NamedTuple):
    method: str
    path: str
    query: tuple[str, ...] = ()
    keyed: bool = False


ROUTES = {
    "getInfo": Route("GET", "/v1/info"),
    "submitRun": Route("POST", "/v1/runs", ("commit", "dirty"), keyed=True),
    "getRun": Route("GET", "/v1/runs/{id}", ("fold",)),
    "getRunSpec": Route("GET", "/v1/runs/{id}/spec"),
    "cancelRun": Route("POST", "/v1/runs/{id}/cancel", keyed=True),
    "getChange": Route("GET", "/v1/changes/{id}"),
    "getLogs": Route("GET", "/v1/runs/{id}/logs", ("attempt", "party", "rank", "cursor", "tail", "before")),
    "getResults": Route("GET", "/v1/runs/{id}/results", ("sort", "limit", "cursor")),
    "getSeries": Route("GET", "/v1/runs/{id}/series", ("name", "runs", "cursor")),
    "addTask": Route("POST", "/v1/tasks", keyed=True),
    "listTasks": Route("GET", "/v1/tasks", ("name", "project", "tag", "archived", "cursor")),
    "getTask": Route("GET", "/v1/tasks/{id}"),
}

TRIES = 5
BODY_BYTES = 1024 * 1024
PEER_PROBLEM = "urn:slotwise:peer"
# API Gateway itself gives up after 30 s.
SILENCE_SECONDS = 40


class Api:
    def __init__(self, transport: Transport, deadline: float = math.inf) -> None:
        """Past `deadline`, on the monotonic clock, a request gets two seconds and no retry."""
        self.transport = transport
        self._deadline = deadline

    def call(self, name: str, id: str = "", /, *, body: object = None, key: str | None = None, **query: object) -> Any:
        route = ROUTES[name]
        if key is None and route.keyed:
            key = str(uuid.uuid4())
        try:
            request = _encode(route, id, body, key, query)
        except UnicodeEncodeError as error:
            raise Refused(
                f"the request has text that is not valid Unicode: {error.object[error.start : error.end]!r}"
            ) from None
        return _decode(self._send_with_retries(request))

    def pages(self, name: str, id: str = "", /, **query: Any) -> Iterator[Any]:
        while True:
            page = self.call(name, id, **query)
            yield page
            if not page["cursor"]:
                return
            query["cursor"] = page["cursor"]

    def _send_with_retries(self, request: Request) -> Response:
        """Each route here is a GET or has a key, so any request may be sent again."""
        attempt = 1
        while True:
            pause = 0.1 * 2 ** (attempt - 1) * (0.5 + random.SystemRandom().random())
            try:
                response = self.transport.send(request, min(SILENCE_SECONDS, max(2, self._deadline - monotonic())))
                if not _is_passing(response) or self._is_last(attempt):
                    return response
                if re.fullmatch(r"\d+(\.\d+)?", response.retry_after):
                    pause = max(pause, float(response.retry_after))
            except Unreachable as error:
                if not _was_cut_off(error.__cause__) or self._is_last(attempt):
                    raise
            sleep(max(0, min(pause, 10, self._deadline - monotonic())))
            attempt += 1

    def _is_last(self, attempt: int) -> bool:
        return attempt == TRIES or monotonic() >= self._deadline


def _encode(route: Route, id: str, body: object, key: str | None, query: dict[str, object]) -> Request:
    # This keeps ROUTES, which a test holds to the OpenAPI document, true to the calls.
    assert query.keys() <= set(route.query)
    # A URL would swallow these, and the request would reach another route.
    if "{id}" in route.path and id in ("", ".", ".."):
        raise Refused(f"{id!r} is not a valid id")
    path = route.path.format(id=quote(str(id), safe=""))
    search = "&".join(f"{name}={quote(_spelt(value), safe='')}" for name, value in query.items() if value is not None)
    headers = {"accept": "application/json"}
    if key == "":
        raise Refused("the key is empty")
    if key is not None:
        headers["idempotency-key"] = re.sub(r"[^!-~]+", lambda found: quote(found[0]), str(key))
    data = None if body is None else json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
    if data:
        headers["content-type"] = "application/json"
        if len(data) > BODY_BYTES:
            raise Refused(f"the request is larger than {BODY_BYTES // 1024} KB")
    return Request(route.method, f"{path}?{search}" if search else path, headers, data)


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_passing(response: Response) -> bool:
    # The scheduler has waited for its peer already.
    if response.status == 503 and _object_in(response).get("type") == PEER_PROBLEM:
        return False
    return response.status in (429, 502, 503, 504)


def _was_cut_off(cause: BaseException | None) -> bool:
    if isinstance(cause, (ConnectionResetError, BrokenPipeError, IncompleteRead, ssl.SSLEOFError)):
        return True
    return isinstance(cause, OSError) and cause.errno in (errno.ETIMEDOUT, socket.EAI_AGAIN)


def _decode(response: Response) -> dict[str, Any]:
    status, answer = response.status, _object_in(response)
    if status < 300 and answer:
        return answer
    said = answer.get("detail") or answer.get("message")
    if not isinstance(said, str):
        raise Unreachable(f"the answer (HTTP {status}) is not a scheduler's. Check the URL.", status)
    kind: type[SlotwiseError] = (
        Unreachable if status in (429, 502, 503, 504) else SchedulerFault if status >= 500 else Refused
    )
    if answer.get("detail"):
        raise kind(said, status, answer.get("type") == PEER_PROBLEM)
    # API Gateway's own answers have only a word or two.
    advice = ". Check that your AWS identity has the deployment's user or read-only policy." if status == 403 else ""
    raise kind(f"{said} (HTTP {status}){advice}", status)


def _object_in(response: Response) -> dict[str, Any]:
    try:
        answer = json.loads(response.body)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
