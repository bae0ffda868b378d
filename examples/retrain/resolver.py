"""Answers a firing with the newest data set in $STORE/data. It is both a command and a Lambda handler."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path


def handler(firing: dict[str, object], context: object = None) -> dict[str, object] | None:
    # Data sets are named by date, so the last name is the newest.
    newest = max((folder.name for folder in Path(os.environ["STORE"]).glob("data/[0-9]*")), default=None)
    print(f"the newest data set at {firing['scheduledTime']} is {newest}", file=sys.stderr)
    return {"task": "retrain", "params": {"dataset": newest}} if newest else None


if __name__ == "__main__":
    print(json.dumps(handler(json.load(sys.stdin))))
