"""Builds the package for pip (PEP 517 and 660) with nothing to download, since GPU machines often reach no index."""

from __future__ import annotations

import base64
import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

VERSION = "0.1.0"
METADATA = f"""\
Metadata-Version: 2.2
Name: slotwise
Version: {VERSION}
Summary: Submit GPU jobs to Slotwise, report metrics from them, and read the results
Classifier: Typing :: Typed
Requires-Python: >=3.9
Provides-Extra: aws
Requires-Dist: botocore>=1.29; extra == "aws"
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: slotwise\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

STEM = f"slotwise-{VERSION}"
ROOT = Path(__file__).resolve().parent
SOURCES = [*sorted(ROOT.glob("src/slotwise/**/*.py")), ROOT / "src/slotwise/py.typed"]


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _wheel(wheel_directory, {file.relative_to(ROOT / "src").as_posix(): file.read_bytes() for file in SOURCES})


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return _wheel(wheel_directory, {"slotwise.pth": bytes(ROOT / "src")})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name, info = f"{STEM}.tar.gz", tarfile.TarInfo(f"{STEM}/PKG-INFO")
    info.size = len(METADATA)
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        archive.addfile(info, io.BytesIO(METADATA.encode()))
        for file in [ROOT / "pyproject.toml", ROOT / "build_backend.py", *SOURCES]:
            archive.add(file, f"{STEM}/{file.relative_to(ROOT).as_posix()}")
    return name


def _wheel(folder: str, files: dict[str, bytes]) -> str:
    name, info = f"{STEM}-py3-none-any.whl", f"{STEM}.dist-info"
    files = {**files, f"{info}/METADATA": METADATA.encode(), f"{info}/WHEEL": WHEEL.encode()}
    record = "".join(f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in files.items())
    with zipfile.ZipFile(Path(folder, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, data in files.items():
            wheel.writestr(path, data)
        wheel.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return name


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
