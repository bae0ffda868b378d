"""One trial, which descends a narrow valley with momentum: descend.py RATE MOMENTUM."""

import sys

import slotwise

CURVATURES = [1, 10, 100]

rate, momentum = map(float, sys.argv[1:])
position, velocity = [1.0 for _ in CURVATURES], [0.0 for _ in CURVATURES]
for step in range(1, 51):
    velocity = [momentum * v - rate * c * x for c, x, v in zip(CURVATURES, position, velocity)]
    position = [x + v for x, v in zip(position, velocity)]
    loss = sum(c * x * x for c, x in zip(CURVATURES, position)) / 2
    if loss > 1e6:
        sys.exit(f"diverged at step {step}")
    slotwise.report(step=step, loss=loss)
