"""Prints the share of samples that a model gets right."""

import json
import sys
from pathlib import Path

from model import accuracy, read_samples

if len(sys.argv) != 3:
    sys.exit("usage: score.py MODEL.json SAMPLES.csv")
print(f"{accuracy(json.loads(Path(sys.argv[1]).read_text()), read_samples(Path(sys.argv[2]))):.3f}")
