"""The commit that a run is submitted from. Whatever goes wrong, or takes too long, only leaves something out."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from ._caller import jobs_of
from ._spec import Spec

PATIENCE_SECONDS = 0.5
_SECONDS_IN = {"ms": 0.001, "s": 1, "": 1, "m": 60}


def git_query(spec: Spec) -> dict[str, Any]:
    """Empty unless all jobs are known to run in one repository on this machine."""
    jobs = [*jobs_of(spec)]
    if "caller" not in spec or any(job.keys() & {"task", "upload", "at"} for job in jobs):
        return {}
    root, *others = {_repository_of(Path(str(job.get("cwd", spec["caller"]["cwd"])))) for job in jobs}
    if root is None or others or _patience() == 0:
        return {}
    commit = (_git(root, "rev-parse", "--verify", "--quiet", "HEAD") or b"").strip()
    if not re.fullmatch(rb"[0-9a-f]{40}([0-9a-f]{24})?", commit):
        return {}
    changes = _git(root, "status", "--porcelain", "--untracked-files=normal", "--no-renames")
    return {"commit": commit.decode(), "dirty": None if changes is None else bool(changes)}


def _patience() -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(ms|s|m|)", os.environ.get("SLOTWISE_GIT_TIMEOUT", "").strip().lower())
    return min(float(found[1]) * _SECONDS_IN[found[2]], 3600) if found else PATIENCE_SECONDS


def _repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def _git(root: Path, *words: str) -> bytes | None:
    # Within a hook, these point at the hook's repository.
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    # Without optional locks, a git that is killed leaves no index.lock behind.
    command = ["git", "--no-optional-locks", *words]
    try:
        return subprocess.run(command, cwd=root, env=env, capture_output=True, timeout=_patience(), check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
