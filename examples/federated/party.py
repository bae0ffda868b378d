"""One side of federated averaging. Only weights and a count of samples cross the wire."""

import json
import os
import socket
import time
from pathlib import Path

from model import CLASSES, FEATURES, Model, averaged, read_samples, save, trained, untrained

STEPS_PER_ROUND = 3
PATIENCE_SECONDS = 600
LONGEST_MESSAGE = 65_536


def connect(party: str) -> socket.socket:
    """The guest dials the host, so the guest needs no inbound address."""
    address, port = os.environ["SLOTWISE_PARTY_HOST_ADDR"], int(os.environ["SLOTWISE_PARTY_HOST_PORT"])
    if party == "host":
        # The address may be that of a router which forwards the port, and not one of this machine's.
        with socket.create_server((address if address == "127.0.0.1" else "", port)) as server:
            server.settimeout(PATIENCE_SECONDS)
            return server.accept()[0]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return socket.create_connection((address, port), timeout=5)
        except OSError:
            # The host's job may not be listening yet.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def parsed(line: bytes) -> tuple[Model, int]:
    if not line.endswith(b"\n"):
        raise ConnectionError("the other party has hung up, or its message is too long")
    message = json.loads(line)
    model = [[float(weight) for weight in row] for row in message["model"]]
    if [len(row) for row in model] != [FEATURES + 1] * CLASSES:
        raise ValueError("the other party's model has another shape")
    return model, int(message["samples"])


def main() -> None:
    party = os.environ["SLOTWISE_PARTY"]
    rounds = int(os.environ["SLOTWISE_PARAM_ROUNDS"])
    samples = read_samples(Path(os.environ["SLOTWISE_MOUNT_DATA"], "samples.csv"))
    output = Path(os.environ["SLOTWISE_OUTPUT_DIR"])

    joint = untrained()
    with connect(party) as connection, connection.makefile("rb") as incoming:
        connection.settimeout(PATIENCE_SECONDS)
        print(f"{party}: {len(samples)} samples, and the other party is at {connection.getpeername()[0]}")
        for _ in range(rounds):
            ours = trained(joint, samples, STEPS_PER_ROUND)
            connection.sendall(json.dumps({"model": ours, "samples": len(samples)}).encode() + b"\n")
            theirs, their_samples = parsed(incoming.readline(LONGEST_MESSAGE))
            joint = averaged(ours, theirs, len(samples) / (len(samples) + their_samples))
    save(joint, output / "joint.json")
    # To compare with: as many steps, on this side's data alone.
    save(trained(untrained(), samples, rounds * STEPS_PER_ROUND), output / "alone.json")
    print(f"{party}: saved the joint model after {rounds} rounds")


if __name__ == "__main__":
    main()
