"""Chooses the scheduler, and the token that may go to it, by the rules of the CLI."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ._address import Address, address_in, secure_address
from ._errors import Refused, warn
from ._home import Context, home_folder, is_token, read_certificates, read_context, read_server, read_token, trimmed
from ._transport import Transport


def connect(url: str | None, context: str | None, token: str | None) -> Transport:
    # An unset variable must not send one scheduler's work to another, or send it as the admin.
    for name, value in {"url": url, "context": context, "token": token}.items():
        if value is not None and not trimmed(value):
            raise Refused(f"{name} is empty")
    if url and context:
        raise Refused("give either context or url, not both")
    env = os.environ
    home = home_folder(env)
    if not context and (url := url or env.get("SLOTWISE_URL")):
        address = secure_address(url)
        return Transport(home, address, _tidy(token or _variable_for(address, env)))
    chosen = read_context(home, context or env.get("SLOTWISE_CONTEXT"))
    if not chosen:
        return Transport(home, None, _tidy(token or _variable_at_home(home, env)))
    if env.get("SLOTWISE_TOKEN") and not env.get("SLOTWISE_URL"):
        warn(f"SLOTWISE_TOKEN is not used with the context {chosen.name}.")
    return _through(chosen, home, _tidy(token))


def _through(context: Context, home: Path, token: str | None) -> Transport:
    address = secure_address(context.url)
    if context.ssh is not None:
        raise Refused(
            f"the context {context.name} goes through ssh, which the Python package does not do. Run Python on "
            f"{context.ssh}, or forward its port {address.port} with `ssh -L` and set SLOTWISE_URL and SLOTWISE_TOKEN."
        )
    if not token and context.token_file:
        token = read_token(Path(context.token_file))
    transport = Transport(home, address, token, read_certificates(Path(context.ca_file)) if context.ca_file else None)
    if not token and address.scheme == "http" and not transport.leads_home():
        raise Refused(f"the context {context.name} has no token. Add it again, with --token-file.")
    return transport


def _variable_for(address: Address, env: Mapping[str, str]) -> str | None:
    """SLOTWISE_TOKEN, unless SLOTWISE_URL says that it is another scheduler's."""
    its_url = env.get("SLOTWISE_URL", "").strip()
    its_address = address_in(its_url)
    return env.get("SLOTWISE_TOKEN") if not its_url or (its_address and its_address.origin == address.origin) else None


def _variable_at_home(home: Path, env: Mapping[str, str]) -> str | None:
    """A token out of a server.json is left out: it is this folder's own, or else was set for some URL."""
    token = trimmed(env.get("SLOTWISE_TOKEN", ""))
    if not token or re.search(r"slotwise_server_[0-9a-f]{48}|^[\w-]{43}$", token, re.ASCII):
        return None
    if not env.get("SLOTWISE_URL"):
        return token
    server = read_server(home)
    return _variable_for(server.address, env) if server else None


def _tidy(given: str | None) -> str | None:
    token = trimmed(given or "")
    if token and not is_token(token):
        raise Refused("the token has a character that no token has. Check SLOTWISE_TOKEN.")
    return token or None
