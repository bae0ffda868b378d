# `npm start` applies this file. It needs only `sh`, and no GPU.

groups:
  demo: { parallel: 2, timeout: 1m }

tasks:
  small-model:
    project: quickstart
    params: { seconds: 1 }
    shell: 'echo "small model, seed $SLOTWISE_SEED, slot $SLOTWISE_SLOT"; sleep "$SLOTWISE_PARAM_SECONDS"'
  large-model:
    project: quickstart
    params: { seconds: 2 }
    shell: 'echo "large model, seed $SLOTWISE_SEED, slot $SLOTWISE_SLOT"; sleep "$SLOTWISE_PARAM_SECONDS"'

schedules:
  # Three runs share two slots, so the third waits for the first slot that comes free.
  demo:
    every: 15s
    now: true
    resolver: pickModel
    overlap: skip
    group: demo
    count: 3
    seed: true
