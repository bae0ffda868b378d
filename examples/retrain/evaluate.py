"""Scores a model and the published one on the same data, which no trial has seen: evaluate.py DATASET MODEL."""

import sys
from pathlib import Path

from network import CURRENT, Network, read_split, report

dataset, model = sys.argv[1:]
test = read_split(dataset, "test")
report(
    model=model,
    candidate=Network.load(Path(model)).accuracy(test),
    current=Network.load(CURRENT).accuracy(test) if CURRENT.exists() else 0,
)
