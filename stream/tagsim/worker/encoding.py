"""Encodes new tags in a thread of its own, so that the event loop never does."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from tagsim_core.encoder.loading import load_encoder
from tagsim_core.encoder.tag_cache import tag_cache
from tagsim_core.model import Model
from tagsim_core.tagsets import TagSets

# Requests take turns at the thread, with so many tags a turn.
TAGS_A_TURN = 32
# The longest that new tags hold up a question, a post, and a batch from Kafka.
QUESTION_SECONDS, POST_SECONDS, STREAM_SECONDS = 20.0, 1.0, 0.05

T = TypeVar("T")


class Encoding:
    """Without an encoder it does nothing. A tag that it leaves out waits for the next refit."""

    def __init__(self, encoder: str | None) -> None:
        self._encoder = load_encoder(encoder) if encoder else None
        self._thread = ThreadPoolExecutor(1, "encoder")
        self._behind: asyncio.Task[None] | None = None

    async def prepare(self, model: Model, tags: TagSets, seconds: float = QUESTION_SECONDS) -> None:
        """Encode the tags that the model does not know, so that it can place them."""
        if not (encoder := self._encoder) or not model.space.projection:
            return
        cache = tag_cache(encoder.digest)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                new = await self._run(lambda: cache.missing(_unknown(model, tags)))
                for start in range(0, len(new), TAGS_A_TURN):
                    await self._run(cache.add, new[start : start + TAGS_A_TURN], encoder)

    async def prepare_briefly(self, model: Model, tags: TagSets) -> None:
        """For a stream, which waits only a moment, and not at all while the encoder is behind."""
        if not self._encoder or (self._behind and not self._behind.done()):
            return
        self._behind = asyncio.create_task(self.prepare(model, tags, POST_SECONDS))
        await asyncio.wait([self._behind], timeout=STREAM_SECONDS)

    async def _run(self, job: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, *arguments)


def _unknown(model: Model, tags: TagSets) -> list[str]:
    spellings = model.rules.apply(tags).spellings
    return list(spellings.take(np.flatnonzero(model.space.vocabulary.find(spellings) < 0)))
