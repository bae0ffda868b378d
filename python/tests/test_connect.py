from __future__ import annotations

import json
import ssl
import subprocess
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pytest
from support import CLI, Answer, Scheduler, Stub, write_private

from slotwise import Client, Refused, SlotwiseError, Unreachable
from slotwise._address import secure_address

SERVER_TOKEN = f"slotwise_server_{'0' * 48}"

# The variables, the arguments, the current context, and who must get which token. {home} and {other} are URLs.
CHOICES = [
    ({}, {}, "local", ("home", "own")),
    ({"SLOTWISE_TOKEN": "\ufeffuser\r\n"}, {}, "local", ("home", "user")),
    ({"SLOTWISE_TOKEN": SERVER_TOKEN}, {}, "local", ("home", "own")),
    ({"SLOTWISE_TOKEN": "two words"}, {}, "local", None),
    ({"SLOTWISE_URL": "{home}/v1/"}, {}, "team", ("home", "own")),
    ({"SLOTWISE_URL": "{other}"}, {}, "local", None),
    (
        {"SLOTWISE_URL": " {other} ", "SLOTWISE_TOKEN": "user", "SLOTWISE_CONTEXT": "team"},
        {},
        "local",
        ("other", "user"),
    ),
    ({"SLOTWISE_URL": "{other}", "SLOTWISE_TOKEN": "user"}, {"context": "local"}, "team", ("home", "own")),
    ({"SLOTWISE_URL": "{home}", "SLOTWISE_TOKEN": "user"}, {"context": "local"}, "team", ("home", "user")),
    ({"SLOTWISE_URL": "{home}", "SLOTWISE_TOKEN": "user"}, {"url": "{other}"}, "local", None),
    ({"SLOTWISE_TOKEN": "user"}, {"url": "{other}/prefix"}, "local", ("other", "user")),
    ({"SLOTWISE_TOKEN": "user"}, {}, "team", ("other", "filed")),
    ({"SLOTWISE_CONTEXT": "local"}, {}, "team", ("home", "own")),
    ({"SLOTWISE_CONTEXT": "bare", "SLOTWISE_TOKEN": "user"}, {}, "local", None),
    ({"SLOTWISE_CONTEXT": "absent"}, {}, "local", None),
    ({}, {"context": "self"}, "team", ("home", "own")),
    ({}, {"url": ""}, "local", None),
    ({}, {"url": "{home}", "context": "team"}, "local", None),
    ({"XDG_STATE_HOME": "relative"}, {}, "local", ("home", "own")),
    ({"SLOTWISE_HOME": "empty"}, {}, "local", None),
]


def write_contexts(home: Path, current: str, *contexts: dict[str, Any]) -> None:
    write_private(home / "contexts.json", {"format": 2, "current": current, "contexts": contexts})


@pytest.mark.parametrize(("variables", "arguments", "current", "expected"), CHOICES)
def test_sends_the_same_token_to_the_same_place_as_the_cli(
    variables: dict[str, str],
    arguments: dict[str, str],
    current: str,
    expected: tuple[str, str] | None,
    stub: Stub,
    other: Stub,
    home: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    write_private(home / "server.json", {"url": stub.url, "token": "own"})
    token_file = write_private(home / "token", "filed\r\n".encode("utf-16"))
    team = {"name": "team", "url": other.url, "tokenFile": token_file}
    write_contexts(home, current, team, {"name": "bare", "url": other.url}, {"name": "self", "url": stub.url})
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=stub.url, other=other.url))
    given = {name: value.format(home=stub.url, other=other.url) for name, value in arguments.items()}
    stub.answers = other.answers = [Answer(404, {"detail": "no such task"})]

    subprocess.run([*CLI, *(f"--{name}={value}" for name, value in given.items()), "task", "show", "t-1"], check=False)
    with suppress(SlotwiseError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        Client(**given).tasks.get("t-1")

    seen = [(name, each) for name, server in (("home", stub), ("other", other)) for each in server.seen]
    tokens = [(name, each.headers["authorization"].removeprefix("Bearer ")) for name, each in seen]
    assert tokens == ([expected] * 2 if expected else [])
    assert len({each.path for _, each in seen}) <= 1


def test_acts_as_a_user_through_a_context_that_the_cli_saved(scheduler: Scheduler) -> None:
    token = json.loads(scheduler.cli("user", "add", "reader", "--role", "viewer", "--json"))["token"]
    file = write_private(Path("token").absolute(), token.encode())
    subprocess.run([*CLI, "context", "add", "team", "--url", scheduler.url, "--token-file", file], check=True)
    viewer = Client(context="team")
    assert viewer.tasks.list(name="absent") == []
    with pytest.raises(Refused) as refusal:
        viewer.submit(shell="true")
    assert refusal.value.status == 403


def test_keeps_to_the_scheduler_of_its_first_call(stub: Stub, other: Stub, monkeypatch: pytest.MonkeyPatch) -> None:
    client = Client(token="dummy")
    for server in (stub, other):
        monkeypatch.setenv("SLOTWISE_URL", server.url)
        client.get("1")
    assert (len(stub.seen), len(other.seen)) == (2, 0)


def test_uses_no_proxy_and_follows_no_redirect(
    stub: Stub, other: Stub, remote: Client, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    stub.answers = [Answer(307, None, (("location", f"{other.url}/v1/runs/1"),))]
    with pytest.raises(Unreachable, match="HTTP 307"):
        remote.get("1")
    assert other.seen == []


@pytest.mark.parametrize(
    "url",
    ["box:7070", "http://box", "http://127.0.0.1.box", "http://127.0.0.256", "https://a\\@b", "https://u:secret@box"],
)
def test_refuses_an_address_that_is_not_private_or_not_plain(url: str) -> None:
    with pytest.raises(Refused, match="must look like") as refusal:
        secure_address(url)
    assert "secret" not in str(refusal.value)


def test_trusts_only_the_certificates_of_its_context(home: Path) -> None:
    subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    make = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem {subject}"
    subprocess.run(make.split(), check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    with closing(Stub(tls)) as stub:
        with pytest.raises(Unreachable, match="certificate verify failed"):
            Client(url=stub.url, token="dummy").get("1")
        assert stub.seen == []
        write_contexts(home, "tls", {"name": "tls", "url": stub.url, "caFile": str(Path("ca.pem").absolute())})
        assert Client(token="dummy").get("1")["id"] == "1"


@pytest.mark.parametrize(
    ("file", "content", "mode", "message"),
    [
        ("token", b"filed", 0o640, "others have rights to the token file"),
        ("token", b"", 0o600, "should hold nothing but the token"),
        ("token", b"x" * 5000, 0o600, "at most 4 KB"),
        ("contexts.json", b"{}", 0o620, "others can write"),
        ("contexts.json", b"{", 0o600, "Mend or delete it"),
        ("contexts.json", b"[]", 0o600, "Mend or delete it"),
        ("contexts.json", b'{"current": "a", "contexts": [{"name": "a", "url": null}]}', 0o600, "is not text"),
        ("contexts.json", b'{"format": 99, "current": "local", "contexts": []}', 0o600, "a later release"),
    ],
)
def test_refuses_a_bad_file(home: Path, stub: Stub, file: str, content: bytes, mode: int, message: str) -> None:
    write_contexts(home, "team", {"name": "team", "url": stub.url, "tokenFile": str(home / "token")})
    Path(write_private(home / file, content)).chmod(mode)
    with pytest.raises(Refused, match=message):
        Client().get("1")


def test_refuses_a_context_through_ssh(home: Path, stub: Stub) -> None:
    write_contexts(home, "box", {"name": "box", "url": stub.url, "ssh": "box"})
    with pytest.raises(Refused, match="goes through ssh"):
        Client(token="dummy").get("1")
    assert stub.seen == []


def test_says_what_is_wrong_with_the_home_folder(home: Path) -> None:
    with pytest.raises(Unreachable, match=f"no scheduler is running in {home}"):
        Client().get("1")
    write_private(home / "server.json", b'{"token": "secret"')
    with pytest.raises(Unreachable, match=r"cannot read .*server\.json") as error:
        Client().get("1")
    assert "secret" not in str(error.value)
