"""Writing in a second thread, while the next batch is clustered."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

BATCHES_BEHIND = 8


@contextmanager
def behind(write: Callable[[Item], None]) -> Iterator[Callable[[Item], None]]:
    """Like `write`, but what that raises comes from a later call, or from the block's end."""
    pending: deque[Future[None]] = deque()

    def write_in_turn(item: Item, earlier: Future[None] | None) -> None:
        if earlier:
            earlier.result()  # Nothing is written after a failure.
        write(item)

    def submit(item: Item) -> None:
        pending.append(thread.submit(write_in_turn, item, pending[-1] if pending else None))
        if len(pending) > BATCHES_BEHIND:
            pending.popleft().result()

    with ThreadPoolExecutor(1, "writer") as thread:
        yield submit
        if pending:
            pending[-1].result()
