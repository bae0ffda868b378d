from __future__ import annotations

import hashlib
import hmac
import re
import sys
from urllib.parse import quote

import pytest
from support import ENDED_RUN, Answer, Seen, Stub

from slotwise import Client, Refused, Unreachable
from slotwise._address import secure_address


@pytest.fixture
def deployment(stub: Stub, monkeypatch: pytest.MonkeyPatch) -> Client:
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
        monkeypatch.setenv(f"AWS_{name}", "dummy")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    return Client(url=f"{stub.url}/stage")


def is_signed(seen: Seen) -> bool:
    """Works out SigV4 again from what arrived, as API Gateway would."""
    pattern = (
        r"AWS4-HMAC-SHA256 Credential=dummy/(\d{8}/eu-west-1/execute-api/aws4_request), SignedHeaders=(.*), .*=(.*)"
    )
    [(scope, names, signature)] = re.findall(pattern, seen.headers["authorization"])
    path, _, query = seen.path.partition("?")
    headers = "".join(f"{name}:{seen.headers[name]}\n" for name in names.split(";"))
    body = hashlib.sha256(seen.body).hexdigest()
    request = "\n".join([seen.method, quote(path), "&".join(sorted(query.split("&"))), headers, names, body])
    text = f"AWS4-HMAC-SHA256\n{seen.headers['x-amz-date']}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    key = b"AWS4dummy"
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature and {"host", "x-amz-security-token"} <= set(names.split(";"))


def test_signs_paths_queries_and_bodies(stub: Stub, deployment: Client) -> None:
    stub.answers = [Answer(200, {"id": "1", "hostProcesses": False, "done": True, "series": [], "cursor": None})]
    deployment.submit(shell="echo é", key="a key")
    deployment.cancel("1")
    deployment.series("1", "val/acc é+*", runs=["1.0", "1.1"])
    deployment.tasks.get("my task é")
    assert [is_signed(seen) for seen in stub.seen] == [True] * 5
    assert stub.seen[0].path == "/stage/v1/info"


def test_asks_a_deployment_less_often(stub: Stub, deployment: Client, pauses: list[float]) -> None:
    stub.answers[:0] = [Answer(200, {**ENDED_RUN, "status": "queued"})] * 25
    deployment.wait("1")
    assert (pauses[0], pauses[-1]) == (0.02, 5)


def test_reads_the_region_from_the_host() -> None:
    assert secure_address("https://abc.execute-api.us-east-2.amazonaws.com").region == "us-east-2"


def test_says_how_to_get_credentials(deployment: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(Unreachable, match="no AWS credentials"):
        deployment.get("1")


def test_says_how_to_get_botocore(deployment: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(Refused, match="pip install botocore"):
        deployment.get("1")
