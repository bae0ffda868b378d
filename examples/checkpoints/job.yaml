# The same on one machine and on AWS; docs/moving-to-aws.md goes through both. It needs only python3.
#   slotwise run --wait --file examples/checkpoints/job.yaml

name: fit
upload: .
command: [python3, train.py, "{{param.steps}}"]
params: { steps: 600 }
spot: true
timeout: 10m
