"""Prints made-up samples for `guest`, `host` or `test`. Each side has hardly any of two classes."""

import random
import sys

from model import FEATURES

SAMPLES_PER_CLASS = {"guest": [100, 100, 2, 2], "host": [3, 3, 150, 150], "test": [250, 250, 250, 250]}
SEPARATION = 3.0


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in SAMPLES_PER_CLASS:
        sys.exit("usage: make_data.py guest|host|test")
    chance = random.Random(sys.argv[1])
    for label, count in enumerate(SAMPLES_PER_CLASS[sys.argv[1]]):
        for _ in range(count):
            features = [chance.gauss(SEPARATION if axis == label else 0, 1) for axis in range(FEATURES)]
            print(*(f"{value:.4f}" for value in features), label, sep=",")


if __name__ == "__main__":
    main()
