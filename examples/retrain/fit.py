"""One trial: fit.py DATASET RATE WIDTH MODEL."""

import os
import random
import sys
from pathlib import Path

from network import Network, read_split, report

EPOCHS = 25

dataset, rate, width, model = sys.argv[1:]
train, validation = read_split(dataset, "train"), read_split(dataset, "validation")
rng = random.Random(os.environ["SLOTWISE_SEED"])
network = Network.untrained(int(width), rng)
for epoch in range(1, EPOCHS + 1):
    rng.shuffle(train)
    for example in train:
        network.learn(example, float(rate))
    report(step=epoch, acc=network.accuracy(validation))
network.save(Path(model))
