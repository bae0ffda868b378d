"""Lets a job start as it would from the caller's process, as far as that holds where it runs."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable, Iterator
from functools import cache

from ._api import Api
from ._errors import Refused, warn
from ._spec import Spec

# All that is kept of the caller's environment.
CALLER_VARIABLES = (
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CONDA_DEFAULT_ENV",
)


def with_caller(api: Api, spec: Spec, under: Callable[[], Spec]) -> Spec:
    """`under` fetches the spec that this one is laid over. Paths in `spec` are made absolute in place."""
    is_own = api.transport.leads_home()
    if not is_own:
        info = api.call("getInfo")
        if not info["hostProcesses"]:
            return spec
        if info.get("hostname", socket.gethostname()) != socket.gethostname():
            if not all(job.keys() & {"cwd", "upload", "task"} for job in jobs_of(spec)) and not under():
                warn(f"jobs run on {info['hostname']}, so this one will not start in your folder. Give a cwd there.")
            return spec
    try:
        _anchor_paths(spec, cache(under))
        caller: Spec = {"cwd": os.getcwd()}
    except FileNotFoundError:
        raise Refused("the current folder has been deleted") from None
    if is_own:
        caller["env"] = {name: os.environ[name] for name in CALLER_VARIABLES if name in os.environ}
    return spec if "at" in spec else {**spec, "caller": caller}


def jobs_of(spec: Spec) -> Iterator[Spec]:
    """Each step's parties, with the fields that they inherit."""
    for step in _parts(spec, "steps").values() or [spec]:
        for party in _parts({**spec, **step}, "parties").values() or [step]:
            yield {**spec, **step, **party}


def _parts(spec: Spec, field: str) -> dict[str, Spec]:
    """What is malformed is left for the scheduler to refuse."""
    parts = spec.get(field)
    return {name: part for name, part in parts.items() if isinstance(part, dict)} if isinstance(parts, dict) else {}


def _anchor_paths(spec: Spec, under: Callable[[], Spec]) -> None:
    """The scheduler does not share the caller's folder. A relative `cwd` lies in the upload, or at the peer, if any."""

    def has(field: str, step: str) -> bool:
        return any(field in each or field in _parts(each, "steps").get(step, {}) for each in (spec, under()))

    for name, step in [("", spec), *_parts(spec, "steps").items()]:
        for job in [step, *_parts(step, "parties").values()]:
            cwd, log_dir, secrets = job.get("cwd"), job.get("logDir"), job.get("secrets")
            is_relative = isinstance(cwd, str) and cwd and not os.path.isabs(cwd)
            if is_relative and not has("at", name) and (_is_in_home(job["cwd"]) or not has("upload", name)):
                job["cwd"] = _absolute(job["cwd"])
            if isinstance(log_dir, str) and log_dir and not log_dir.startswith("s3://"):
                job["logDir"] = _absolute(log_dir)
            if isinstance(secrets, dict):
                job["secrets"] = {variable: _anchor_secret(reference) for variable, reference in secrets.items()}


def _anchor_secret(reference: object) -> object:
    scheme, _, path = str(reference).partition(":")
    return f"file:{_absolute(path)}" if scheme == "file" and path else reference


def _is_in_home(path: str) -> bool:
    return path == "~" or path.startswith("~/")


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path) if _is_in_home(path) else path)
