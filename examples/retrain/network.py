"""A classifier of points in the plane with one hidden layer, and what the steps share."""

from __future__ import annotations

import csv
import json
import math
import os
import random
from dataclasses import asdict, dataclass
from pathlib import Path

Example = tuple[float, float, float]

STORE = Path(os.environ["SLOTWISE_MOUNT_STORE"])
CURRENT = STORE / "current.json"


def read_split(dataset: str, split: str) -> list[Example]:
    with (STORE / "data" / dataset / f"{split}.csv").open() as file:
        return [(float(x), float(y), float(label)) for x, y, label in csv.reader(file)]


def report(**values: object) -> None:
    print("@slotwise", json.dumps(values), flush=True)


@dataclass
class Network:
    units: list[list[float]]
    """Each hidden unit's two input weights, its bias and its output weight."""

    @staticmethod
    def untrained(width: int, rng: random.Random) -> Network:
        return Network([[rng.gauss(0, 1), rng.gauss(0, 1), rng.gauss(0, 1), 0] for _ in range(width)])

    @staticmethod
    def load(path: Path) -> Network:
        return Network(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    def forward(self, x: float, y: float) -> tuple[list[float], float]:
        """The hidden units' activations, and the probability of label 1."""
        hidden = [math.tanh(a * x + b * y + bias) for a, b, bias, _ in self.units]
        logit = sum(unit[3] * value for unit, value in zip(self.units, hidden))
        return hidden, (1 + math.tanh(logit / 2)) / 2

    def learn(self, example: Example, rate: float) -> None:
        """One step of gradient descent on the cross-entropy."""
        x, y, label = example
        hidden, probability = self.forward(x, y)
        change = rate * (label - probability)
        for unit, value in zip(self.units, hidden):
            inner = change * unit[3] * (1 - value * value)
            unit[:] = unit[0] + inner * x, unit[1] + inner * y, unit[2] + inner, unit[3] + change * value

    def accuracy(self, examples: list[Example]) -> float:
        return sum(round(self.forward(x, y)[1]) == label for x, y, label in examples) / len(examples)
