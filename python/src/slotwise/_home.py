"""The files that `slotwise serve` and `slotwise context` write."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ._address import Address, address_in
from ._errors import Refused, Unreachable

HOME_FORMAT = 2
LOCAL = "local"


class Server(NamedTuple):
    address: Address
    token: str


class Context(NamedTuple):
    name: str
    url: str
    token_file: str | None
    ca_file: str | None
    ssh: str | None


def home_folder(env: Mapping[str, str]) -> Path:
    if env.get("SLOTWISE_HOME"):
        return Path(os.path.abspath(env["SLOTWISE_HOME"]))
    state = Path(env.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path(env.get("HOME") or _account_home(), ".local/state")) / "slotwise"


def _account_home() -> str:
    if os.name != "posix":
        return str(Path.home())
    import pwd

    return pwd.getpwuid(os.getuid()).pw_dir


def read_server(home: Path) -> Server | None:
    """None when no scheduler has left its address."""
    file = home / "server.json"
    try:
        saved = json.loads(file.read_bytes())
        address, token = address_in(saved["url"]), saved["token"]
        if address and is_token(token):
            return Server(address, token)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreachable(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise Unreachable(f"cannot read {file}: it is not JSON with a url and a token")


def read_context(home: Path, name: str | None) -> Context | None:
    """The context so named, or else the current one. None stands for the scheduler of the home folder."""
    if name == LOCAL:
        return None
    current, contexts = _read_contexts(home / "contexts.json")
    name = name or current
    found = next((context for context in contexts if context.name == name), None)
    if found or name == LOCAL:
        return found
    raise Refused(f"there is no context {name!r}. There are: {', '.join([LOCAL, *(each.name for each in contexts)])}")


def _read_contexts(file: Path) -> tuple[str, list[Context]]:
    if not os.path.exists(file):
        return LOCAL, []
    if _others_rights(file) & 0o022:
        raise Refused(f"others can write to {file}, which says where your tokens go. Check it, and run: {_chmod(file)}")
    try:
        saved = json.loads(_read_text(file, 2**24))
        contexts = [
            Context(each["name"], each["url"], each.get("tokenFile"), each.get("caFile"), each.get("ssh"))
            for each in saved["contexts"]
        ]
        texts = [saved["current"]]
        for context in contexts:
            texts += [context.name, context.url, *(field for field in context if field is not None)]
        if saved.get("format", 0) > HOME_FORMAT:
            fault = "a later release wrote it"
        elif all(isinstance(text, str) for text in texts):
            return saved["current"], contexts
        else:
            fault = "a field in it is not text"
    except (ValueError, LookupError, TypeError):
        fault = "it is not as `slotwise context` writes it"
    raise Refused(f"cannot read {file}: {fault}. Mend or delete it; the context {LOCAL} works meanwhile.")


def is_token(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.~+/-]+=*", text, re.ASCII))


def trimmed(text: str) -> str:
    return text.replace("\ufeff", " ").strip()


def read_token(file: Path) -> str:
    token = trimmed(_read_text(file, 4096))
    if not is_token(token):
        raise Refused(f"the token file {file} should hold nothing but the token that `slotwise user add` printed.")
    if _others_rights(file):
        raise Refused(f"others have rights to the token file {file}. Run: {_chmod(file)}")
    return token


def read_certificates(file: Path) -> str:
    blocks = re.findall(
        r"-----BEGIN CERTIFICATE-----[\w+/=\s]*-----END CERTIFICATE-----", _read_text(file, 2**20), re.ASCII
    )
    if not blocks:
        raise Refused(f"{file}: expected PEM, with a line -----BEGIN CERTIFICATE-----")
    return "\n".join(blocks)


def _read_text(file: Path, most_bytes: int) -> str:
    """UTF-8 or UTF-16, as editors and PowerShell save it."""
    try:
        if file.stat().st_size > most_bytes or not file.is_file():
            raise Refused(f"cannot read {file}: it is not a plain file of at most {most_bytes // 1024} KB")
        data = file.read_bytes()
    except OSError as error:
        raise Refused(f"cannot read {file}: {error.strerror}") from None
    is_little = data[:2] == b"\xff\xfe" or data[1:2] == b"\0"
    is_big = data[:2] == b"\xfe\xff" or data[:1] == b"\0"
    text = data.decode("utf-16-le" if is_little else "utf-16-be" if is_big else "utf-8", "replace")
    return re.sub(r"\r{1,2}\n|\r", "\n", text).lstrip("\ufeff").removesuffix("\x1a")


def _others_rights(file: Path) -> int:
    # Windows has no such bits, and shows all of them as set.
    return file.stat().st_mode & 0o077 if os.name == "posix" else 0


def _chmod(file: Path) -> str:
    return shlex.join(["chmod", "600", str(file)])
