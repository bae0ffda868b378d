"""Sends one authenticated request, once. `http.client` uses no proxy and follows no redirect, like the CLI."""

from __future__ import annotations

import os
import ssl
from contextlib import closing, suppress
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import NamedTuple

from ._address import Address
from ._errors import Refused, Unreachable
from ._home import read_server
from ._sign import Signer


class Request(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    body: bytes | None


class Response(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class Transport:
    def __init__(self, home: Path, address: Address | None, token: str | None, certificates: str | None = None) -> None:
        """Without an address, it leads to the scheduler of the home folder."""
        self._home = home
        self._address = address
        self._token = token
        self._certificates = certificates
        self._signer: Signer | None = None
        self.is_local = address is None
        self.has_token = token is not None

    def leads_home(self) -> bool:
        try:
            own = self._address and self._home_token(self._address)
        except Unreachable:
            return False
        return self.is_local or (own is not None and self._token in (None, own))

    def send(self, request: Request, timeout: float) -> Response:
        if self._address is None:
            return self._send_home(request, timeout)
        token = self._token or self._home_token(self._address)
        headers = _bearer(token) if token else self._signature(self._address, request)
        return self._exchange(self._address, request, headers, timeout)

    def _send_home(self, request: Request, timeout: float) -> Response:
        # It is read each time, because a restarted scheduler has a new port and token.
        server = read_server(self._home)
        if server:
            try:
                return self._exchange(server.address, request, _bearer(self._token or server.token), timeout)
            except Unreachable as error:
                if not isinstance(error.__cause__, ConnectionRefusedError):
                    raise
        raise Unreachable(
            f"no scheduler is running in {self._home}.\n"
            "Start one with `slotwise serve --detach`, or name another with SLOTWISE_CONTEXT or SLOTWISE_URL."
        )

    def _home_token(self, address: Address) -> str | None:
        """It goes only to the very address that it was written with."""
        server = read_server(self._home) if address.is_loopback else None
        return server.token if server and server.address.origin == address.origin else None

    def _signature(self, address: Address, request: Request) -> dict[str, str]:
        if not self._signer:
            region = address.region or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
            if not region:
                raise Refused(
                    f"cannot sign in to {address.origin}: set SLOTWISE_URL to that address and SLOTWISE_TOKEN to your "
                    "token, or on AWS set AWS_REGION to its Region"
                )
            self._signer = Signer(region)
        url = f"{address.origin}{address.prefix}{request.path}"
        return self._signer.sign(request.method, url, request.headers, request.body)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        # Unlike `create_default_context`, this takes the home-made certificates that the CLI takes.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self._certificates:
            tls.load_verify_locations(cadata=self._certificates)
        else:
            tls.load_default_certs()
        return tls

    def _exchange(self, address: Address, request: Request, proof: dict[str, str], timeout: float) -> Response:
        headers = {"host": address.authority, **request.headers, **proof}
        try:
            connection = (
                HTTPSConnection(address.authority, timeout=timeout, context=self._tls)
                if address.scheme == "https"
                else HTTPConnection(address.authority, timeout=timeout)
            )
            with closing(connection):
                connection.connect()
                # A refusal can come before all of the body is sent.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(request.method, address.prefix + request.path, request.body, headers)
                with connection.getresponse() as response:
                    return Response(response.status, response.getheader("retry-after", ""), response.read())
        except (OSError, HTTPException, UnicodeError) as error:
            raise Unreachable(f"cannot reach the scheduler at {address.origin}: {error}") from error


def _bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}
