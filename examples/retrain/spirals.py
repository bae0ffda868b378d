"""Makes a data set of points on two spirals: spirals.py FOLDER [--mislabel SHARE]."""

import argparse
import math
import random
from pathlib import Path

ROWS = {"train": 1000, "validation": 300, "test": 1000}


def row(rng: random.Random, mislabel: float) -> str:
    label, radius = rng.randrange(2), rng.uniform(0.2, 2)
    angle = 3 * radius + math.pi * label
    x, y = (radius * turn(angle) + rng.gauss(0, 0.1) for turn in (math.cos, math.sin))
    return f"{x:.4f},{y:.4f},{label ^ (rng.random() < mislabel)}\n"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--mislabel", type=float, default=0, help="the share of wrong labels outside the test split")
args = parser.parse_args()
if args.folder.exists():
    parser.error(f"{args.folder} exists already")

# The resolver passes over hidden folders, so it never finds half a data set.
draft = args.folder.with_name(f".{args.folder.name}")
draft.mkdir(parents=True, exist_ok=True)
rng = random.Random(args.folder.name)
for split, count in ROWS.items():
    mislabel = 0 if split == "test" else args.mislabel
    (draft / f"{split}.csv").write_text("".join(row(rng, mislabel) for _ in range(count)))
draft.rename(args.folder)
