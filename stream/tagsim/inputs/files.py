"""Files in, batches out."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from tagsim.batch import Batch
from tagsim.inputs.decoder import Decoder
from tagsim.inputs.options import InputOptions

BATCH_SIZE = 5000


def read_files(
    paths: Sequence[str], inputs: InputOptions, progress: Callable[[int], None] | None = None
) -> Iterator[Batch]:
    decoder = Decoder(inputs)
    for path in paths:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            first = 1
            while lines := list(islice(file, BATCH_SIZE)):
                if progress:
                    progress(sum(map(len, lines)))
                places = [f"{path}:{first + index}" for index in range(len(lines))]
                yield decoder.decode(lines, [None] * len(lines), places.__getitem__)
                first += len(lines)


def read_labels(paths: Sequence[str], inputs: InputOptions, label_field: str) -> list[str | None]:
    """Each document's label, in the order of `read_files`."""
    import json

    return [
        None if (label := json.loads(line).get(label_field)) is None else str(label)
        for path in paths
        for line in Path(path).read_bytes().splitlines()
    ]
