from __future__ import annotations

import re
from typing import NamedTuple

from ._errors import Refused

# Narrower than a URL, so that no text can name one host here and another in the CLI.
_URL = re.compile(
    r"(https?)://([\w.-]+|\[[\da-f:]+\])(?::(\d{1,5}))?(/[\w.~%/-]*)?(?:[?#]\S*)?", re.ASCII | re.IGNORECASE
)
_OCTET = r"\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_LOOPBACK = re.compile(rf"localhost|\[::1\]|127({_OCTET}){{3}}")


class Address(NamedTuple):
    scheme: str
    host: str
    port: int
    prefix: str

    @property
    def authority(self) -> str:
        return self.host if self.port == _usual_port(self.scheme) else f"{self.host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.host))

    @property
    def region(self) -> str | None:
        found = re.search(r"\.execute-api\.([a-z\d-]+)\.", self.host)
        return found[1] if found else None


def _usual_port(scheme: str) -> int:
    return 443 if scheme == "https" else 80


def address_in(text: str) -> Address | None:
    found = _URL.fullmatch(text.strip())
    if not found or int(found[3] or 0) > 65535:
        return None
    scheme, prefix = found[1].lower(), (found[4] or "").rstrip("/").removesuffix("/v1")
    return Address(scheme, found[2].lower(), int(found[3] or _usual_port(scheme)), prefix)


def secure_address(text: str) -> Address:
    """Refuses an address to which a token could not be sent in private."""
    address = address_in(text)
    if address and (address.scheme == "https" or address.is_loopback):
        return address
    expected = "https://ID.execute-api.REGION.amazonaws.com or http://127.0.0.1:PORT"
    shown = re.sub(r"(?<=//).*@|(?<=[?#]).*", "…", text, flags=re.DOTALL)
    advice = ". For another machine, use https://." if address else ""
    raise Refused(f"the scheduler's URL must look like {expected}, not {shown!r}{advice}")
