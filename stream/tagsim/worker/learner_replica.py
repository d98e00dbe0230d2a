"""A follower's copy of the leader's documents, kept only while people ask about them."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from tagsim.clock import Clock
from tagsim.state.recovery import State
from tagsim.state.schema import Head
from tagsim.state.store import SharedStore
from tagsim.worker.delivery import Unavailable
from tagsim_core.learner import Learner
from tagsim_core.options import Options

log = logging.getLogger(__name__)

IDLE_SECONDS, POLL_SECONDS, WAIT_SECONDS = 600.0, 0.05, 60.0
# Nothing reads the copy's pair counts.
PAIR_SHARE = 2**-24


class LearnerReplica:
    """Recovers the state as a new leader would, and then follows the journal in a task."""

    def __init__(self, store: SharedStore, options: Options, clock: Clock) -> None:
        self._store, self._options, self._clock = store, options, clock
        self._task: asyncio.Task[None] | None = None
        self._asked = asyncio.Event()
        self._waiting: list[asyncio.Future[Learner]] = []
        self._closed = False

    async def learner(self) -> Learner:
        """With all that was committed before this call. The first call may take seconds.

        Raises `Unavailable`.
        """
        if self._closed:
            raise Unavailable("the worker is changing partitions")
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run(), name="replica")
        reply: asyncio.Future[Learner] = asyncio.get_running_loop().create_future()
        self._waiting.append(reply)
        self._asked.set()
        either: list[asyncio.Future[Any]] = [reply, self._task]
        await asyncio.wait(either, timeout=WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise Unavailable("the worker could not read the documents from its store yet")
        return reply.result()

    def close(self) -> None:
        self._closed = True
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        """A fault here must not stop the stream. The next question starts it again."""
        try:
            await self._follow()
        except Exception as error:
            log.warning("Dropped this worker's copy of the documents: %r", error)

    async def _follow(self) -> None:
        async with self._store.second_reader() as store:
            head, asked_at = await store.head() or Head(self._options), self._clock.monotonic()
            state = await State.recover(store, head, self._options, pair_share=PAIR_SHARE)
            while self._waiting or self._clock.monotonic() - asked_at < IDLE_SECONDS:
                waiting, self._waiting = self._waiting, []
                self._asked.clear()
                await state.catch_up(store, wait=bool(waiting), pair_share=PAIR_SHARE)
                for reply in waiting:
                    reply.set_result(state.learner)
                    asked_at = self._clock.monotonic()
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        self._asked.wait(), 0.002 if store.behind else POLL_SECONDS
                    )
