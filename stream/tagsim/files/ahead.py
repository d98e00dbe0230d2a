"""Reading in a second process, because decoding costs as much as clustering."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from multiprocessing.queues import Queue
from queue import Empty
from typing import TYPE_CHECKING, Any

from tagsim.errors import TagsimError
from tagsim.inputs.options import InputOptions
from tagsim.processes import follow_parent, spare_the_collector

if TYPE_CHECKING:
    from tagsim.batch import Batch

BATCHES_AHEAD = 100


@contextmanager
def read_ahead(
    paths: Sequence[str], inputs: InputOptions
) -> Iterator[Iterator[tuple["Batch", int]]]:
    """Batches, each with the input bytes that it took. Enter this before any slow import."""
    # A fork starts at once, and keeps the pipes that a shell passes as paths.
    context = get_context("fork")
    queue: Queue[Any] = context.Queue(BATCHES_AHEAD)
    child = context.Process(target=_read, args=(paths, inputs, queue), daemon=True)
    child.start()

    def batches() -> Iterator[tuple["Batch", int]]:
        while True:
            alive = child.is_alive()
            with suppress(Empty):
                if (message := queue.get(timeout=0.2)) is None:
                    return
                if isinstance(message, Exception):
                    raise message
                yield message
                continue
            if not alive:
                raise TagsimError("The process that read the input has died.")

    try:
        yield batches()
    finally:
        child.kill()


def _read(paths: Sequence[str], inputs: InputOptions, queue: "Queue[Any]") -> None:
    follow_parent()
    sys.stdin = open(0, closefd=False)  # noqa: SIM115 - multiprocessing has swapped it for nothing
    from tagsim.inputs.files import read_files

    spare_the_collector()
    consumed: list[int] = []
    try:
        for batch in read_files(paths, inputs, consumed.append):
            queue.put((batch, sum(consumed)))
            consumed.clear()
    except (TagsimError, OSError) as error:
        queue.put(error)
    else:
        queue.put(None)
