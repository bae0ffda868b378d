from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from support import GIT, SOURCE

import build_backend


def checkout() -> str:
    return str(SOURCE.parent)


def git_url() -> str:
    shutil.copytree(SOURCE.parent, "clone/python", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for words in (["init"], ["add", "."], ["commit", "--message", "first"]):
        subprocess.check_output([*GIT, *words], cwd="clone")
    return f"slotwise @ git+{Path('clone').absolute().as_uri()}#subdirectory=python"


def sdist() -> str:
    return build_backend.build_sdist(".")


@pytest.mark.parametrize("source", [checkout, git_url, sdist])
def test_pip_installs_it_with_no_index(source: Callable[[], str], monkeypatch: pytest.MonkeyPatch) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", source()], check=True)
    monkeypatch.setenv("PYTHONPATH", "site")
    script = "import importlib.metadata as m; from slotwise import *; print(m.version('slotwise'))"
    # Without site-packages, it has only the standard library.
    version = subprocess.check_output([sys.executable, "-S", "-c", script], text=True).strip()
    assert version == json.loads((SOURCE.parents[1] / "package.json").read_text())["version"]
    assert Path("site/slotwise/py.typed").exists()
