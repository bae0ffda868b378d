upload: .
mounts: [store]
timeout: 10m

steps:
  search:
    count: 12
    seedBase: 1
    sample: { rate: "log(0.001,0.3)", width: "int(4,24)" }
    goal: max:acc
    prune: true
    pruneAfter: 3
    minSucceeded: 1
    command: [python3, fit.py, "{{param.dataset}}", "{{param.rate}}", "{{param.width}}", "{{run.outputDir}}/model.json"]

  evaluate:
    after: [search]
    command: [python3, evaluate.py, "{{param.dataset}}", "{{steps.search.best.outputDir}}/model.json"]

  publish:
    after: [evaluate]
    # The margin keeps luck on the test split from replacing a model.
    when: steps.evaluate.results.candidate > steps.evaluate.results.current + 0.01
    command: [python3, publish.py, "{{steps.evaluate.results.model}}"]

  # Whoever serves the model can see what became of each data set, also after a failure.
  record:
    after: [publish]
    always: true
    env: { OUTCOME: "{{steps.publish.status}}" }
    shell: 'echo "$SLOTWISE_PARAM_DATASET publish $OUTCOME" >>"$SLOTWISE_MOUNT_STORE/history.log"'
