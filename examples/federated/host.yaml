# What the host lets its partner run:  slotwise apply examples/federated/host.yaml

groups:
  partners: { parallel: 1 }

tasks:
  federated-train:
    upload: .
    command: [python3, party.py]
    mounts: [data]
    params: { rounds: 10 } # the only thing that the partner can set
    timeout: 15m
