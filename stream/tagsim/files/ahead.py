"""Reading in a second process, because decoding costs as much as clustering."""

import fcntl
import io
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing import get_context
from queue import Queue
from threading import Thread
from typing import TYPE_CHECKING, BinaryIO

from tagsim.errors import TagsimError
from tagsim.inputs.options import InputOptions
from tagsim.processes import follow_parent, reduce_garbage_collection

if TYPE_CHECKING:
    from tagsim.batch import Batch

# Enough to keep reading through the first refits, which leave the second core free.
BATCHES_AHEAD = 200
PIPE_BYTES = 2**20


@contextmanager
def read_ahead(
    paths: Sequence[str], inputs: InputOptions
) -> Iterator[Iterator[tuple["Batch", int]]]:
    """Batches, each with the input bytes that it took. Enter this before any slow import."""
    import_module("numba")  # Both processes need it.
    reading, writing = os.pipe()
    if sys.platform == "linux":
        with suppress(PermissionError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    with os.fdopen(reading, "rb") as source:
        with os.fdopen(writing, "wb") as sink:
            # A fork starts at once, and keeps the pipes that a shell passes as paths.
            child = get_context("fork").Process(target=_read, args=(paths, inputs, sink))
            child.start()
        try:
            yield _received(source)
        finally:
            child.kill()
            child.join()


def _received(source: BinaryIO) -> Iterator[tuple["Batch", int]]:
    try:
        while (message := pickle.load(source)) is not None:
            if isinstance(message, Exception):
                raise message
            yield message
    except (EOFError, pickle.UnpicklingError):
        raise TagsimError("The process that read the input has died.") from None


def _read(paths: Sequence[str], inputs: InputOptions, sink: BinaryIO) -> None:
    follow_parent()
    sys.stdin = open(0, closefd=False)  # noqa: SIM115 - multiprocessing has swapped it for nothing
    from tagsim.inputs.files import read_files

    reduce_garbage_collection()
    waiting: Queue[bytes] = Queue(BATCHES_AHEAD)
    Thread(target=_forward, args=(waiting, sink), daemon=True).start()
    consumed: list[int] = []
    try:
        for batch in read_files(paths, inputs, consumed.append):
            waiting.put(_pickled((batch, sum(consumed))))
            consumed.clear()
        waiting.put(_pickled(None))
    except (TagsimError, OSError) as error:
        waiting.put(_pickled(error))
    waiting.join()


def _forward(waiting: Queue[bytes], sink: BinaryIO) -> None:
    while True:
        sink.write(waiting.get())
        sink.flush()
        waiting.task_done()


def _pickled(message: object) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    # Looking for repeats among a batch's distinct strings would take most of the time.
    pickler.fast = True
    pickler.dump(message)
    return buffer.getvalue()
