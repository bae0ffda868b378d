# The guest starts both parties:  slotwise run --wait --file examples/federated/guest.yaml

name: federated
timeout: 15m
upload: .
params: { rounds: 20 }
parties:
  guest: { command: [python3, party.py], mounts: [data] }
  host: { at: partner, task: federated-train, params: { rounds: 20 } }
