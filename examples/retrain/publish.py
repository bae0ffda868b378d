"""Makes a model the current one: publish.py MODEL. A reader gets the old one or the new one, whole."""

import os
import sys
from pathlib import Path

from network import CURRENT

draft = CURRENT.with_name(f".{os.environ['SLOTWISE_RUN_ID']}.json")
with draft.open("wb") as file:
    file.write(Path(sys.argv[1]).read_bytes())
    file.flush()
    os.fsync(file.fileno())
draft.replace(CURRENT)
print("published", sys.argv[1])
