"""A softmax classifier that is small enough to train in plain Python."""

import csv
import json
import math
from pathlib import Path

CLASSES = 4
FEATURES = 6
LEARNING_RATE = 0.5

# One row for each class: a weight for each feature, and then a bias.
Model = list[list[float]]
Sample = tuple[list[float], int]


def untrained() -> Model:
    return [[0.0] * (FEATURES + 1) for _ in range(CLASSES)]


def read_samples(path: Path) -> list[Sample]:
    """Each line has the features and then the class. A feature of 1 is added for the bias."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [([*map(float, row[:-1]), 1.0], int(row[-1])) for row in csv.reader(file) if row]


def probabilities(model: Model, features: list[float]) -> list[float]:
    scores = [sum(weight * value for weight, value in zip(row, features)) for row in model]
    highest = max(scores)
    odds = [math.exp(score - highest) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]


def trained(model: Model, samples: list[Sample], steps: int) -> Model:
    """Takes steps of gradient descent over all the samples."""
    for _ in range(steps):
        stepped = [row.copy() for row in model]
        for features, label in samples:
            for kind, probability in enumerate(probabilities(model, features)):
                change = LEARNING_RATE * (probability - (kind == label)) / len(samples)
                stepped[kind] = [weight - change * value for weight, value in zip(stepped[kind], features)]
        model = stepped
    return model


def averaged(ours: Model, theirs: Model, our_share: float) -> Model:
    return [[our_share * a + (1 - our_share) * b for a, b in zip(*rows)] for rows in zip(ours, theirs)]


def accuracy(model: Model, samples: list[Sample]) -> float:
    answers = ((probabilities(model, features), label) for features, label in samples)
    return sum(chances.index(max(chances)) == label for chances, label in answers) / len(samples)


def save(model: Model, path: Path) -> None:
    path.write_text(json.dumps(model))
