# It needs only `sh`, and no GPU:
#   slotwise group set pipelines --parallel 3
#   slotwise run --wait --file examples/pipeline/pipeline.yaml

name: best-model
group: pipelines
timeout: 5m

steps:
  prepare:
    shell: echo 100 >"$SLOTWISE_OUTPUT_DIR/examples"

  train:
    after: [prepare]
    sweep: { layers: [2, 8, 4] }
    shell: |
      examples=$(cat "$SLOTWISE_PIPELINE_OUTPUT_DIR/prepare/examples")
      echo "$((examples * SLOTWISE_PARAM_LAYERS)) points with $SLOTWISE_PARAM_LAYERS layers" >"$SLOTWISE_OUTPUT_DIR/score"

  # The monitor would go on for ever. It is stopped when both workers have finished.
  check:
    after: [prepare]
    parties:
      worker: { shell: 'echo "checked part $RANK of $WORLD_SIZE"', replicas: 2 }
      monitor: { shell: "while :; do sleep 1; done", optional: true }

  report:
    after: [train, check]
    shell: echo "best is $(sort -n "$SLOTWISE_PIPELINE_OUTPUT_DIR"/train/*/score | tail -n 1)"
