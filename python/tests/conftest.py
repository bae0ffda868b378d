from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest
from support import SOURCE, Scheduler, Stub

from slotwise import Client


@pytest.fixture(autouse=True)
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """No test finds the scheduler, tokens or AWS credentials of whoever runs it."""
    for name in [*os.environ]:
        if name.startswith(("SLOTWISE_", "AWS_", "XDG_", "BOTO_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("BOTO_CONFIG", os.devnull)
    monkeypatch.setenv("PYTHONPATH", str(SOURCE))
    monkeypatch.chdir(tmp_path)
    return tmp_path / ".local/state/slotwise"


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Scheduler]:
    running = Scheduler(tmp_path_factory.mktemp("home"))
    running.start()
    try:
        running.cli("group", "set", "default", "--parallel", "4")
        yield running
        # Jobs outlive their scheduler, and a test that failed may have left one waiting.
        running.cli("cancel", "--group", "default")
    finally:
        running.stop()


@pytest.fixture
def client(scheduler: Scheduler, monkeypatch: pytest.MonkeyPatch) -> Client:
    monkeypatch.setenv("SLOTWISE_HOME", str(scheduler.home))
    return Client()


@pytest.fixture
def stub() -> Iterator[Stub]:
    with closing(Stub()) as server:
        yield server


@pytest.fixture
def other() -> Iterator[Stub]:
    with closing(Stub()) as server:
        yield server


@pytest.fixture
def remote(stub: Stub) -> Client:
    return Client(url=stub.url, token="dummy")


@pytest.fixture
def pauses(monkeypatch: pytest.MonkeyPatch) -> list[float]:
    """Puts the client on a clock that only its own pauses move."""
    taken: list[float] = []
    for module in ("_api", "_polling"):
        monkeypatch.setattr(f"slotwise.{module}.sleep", taken.append)
        monkeypatch.setattr(f"slotwise.{module}.monotonic", lambda: sum(taken))
    return taken
