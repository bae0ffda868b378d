"""A real scheduler from `dist`, and a stub that answers as it is told to."""

from __future__ import annotations

import json
import os
import shutil
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

SOURCE = Path(__file__).parents[1] / "src"
CLI = [shutil.which("node") or "node", str(Path(__file__).parents[2] / "dist/cli/main.js")]
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
ENDED_RUN = {"kind": "run", "id": "1", "status": "succeeded", "results": {}, "attempts": []}


@dataclass
class Scheduler:
    home: Path

    def cli(self, *words: str) -> str:
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "SLOTWISE_HOME": str(self.home)}
        return subprocess.run([*CLI, *words], env=env, stdout=subprocess.PIPE, text=True, check=True).stdout

    def start(self) -> None:
        self.cli("serve", "--detach", "--gpus", "none")

    def stop(self) -> None:
        self.cli("stop")

    @property
    def url(self) -> str:
        return str(json.loads((self.home / "server.json").read_text())["url"])


class Answer(NamedTuple):
    status: int
    body: object = None
    headers: tuple[tuple[str, str], ...] = ()


HANG_UP = Answer(0)


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


class Stub:
    """Gives `answers` in turn, and then the last one again."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.answers = [Answer(200, ENDED_RUN)]
        self.seen: list[Seen] = []
        stub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                stub.seen.append(Seen(self.command, self.path, headers, body))
                answer = stub.answers.pop(0) if len(stub.answers) > 1 else stub.answers[0]
                if answer is not HANG_UP:
                    self.send_response_only(answer.status)
                    for name, value in answer.headers:
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(answer.body).encode())

            do_POST = do_GET

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005]).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def write_private(file: Path, content: Any) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    file.chmod(0o600)
    return str(file)
