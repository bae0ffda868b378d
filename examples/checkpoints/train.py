"""Fits y = 3x by gradient descent, and goes on from its checkpoint whenever it is started again."""

import json
import os
import sys
import time
from pathlib import Path

steps = int(sys.argv[1])
checkpoint = Path(os.environ["SLOTWISE_OUTPUT_DIR"], "checkpoint.json")
state = json.loads(checkpoint.read_text()) if checkpoint.exists() else {"step": 0, "weight": 0.0}
print(f"starting at step {state['step']}")

while state["step"] < steps:
    time.sleep(0.1)
    state = {"step": state["step"] + 1, "weight": state["weight"] - 0.1 * (state["weight"] - 3)}
    # A host can be lost in the middle of a write, but a rename is whole or not at all.
    draft = checkpoint.with_suffix(".draft")
    with draft.open("w") as file:
        json.dump(state, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(checkpoint)

print(f"weight {state['weight']:.3f} after {state['step']} steps")
