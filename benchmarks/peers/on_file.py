"""A peer's model from file to file: `on_file.py MODEL INPUT OUTPUT [K]`. Prints its seconds."""

import gc
import sys
import time
from itertools import islice
from pathlib import Path

import models

model = getattr(models, sys.argv[1])(*map(int, sys.argv[4:]))
gc.disable()
started = time.perf_counter()
with Path(sys.argv[2]).open("rb", 2**20) as source, Path(sys.argv[3]).open("wb") as sink:
    while records := list(islice(source, models.BATCH)):
        sink.write(models.encoder.encode_lines(model(records)))
print(time.perf_counter() - started)
