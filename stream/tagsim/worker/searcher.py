"""Answers search requests in other processes, so that a large one cannot hold up the stream."""

import asyncio
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

from tagsim.processes import follow_parent
from tagsim.search.requests import BadRequest, answer_request
from tagsim.worker.metrics import Metrics

PROCESSES = 2


class Searcher:
    """A pool of processes, which the first request starts."""

    def __init__(self, metrics: Metrics, encoder: str | None = None) -> None:
        self._searches, self._encoder = metrics.searches, encoder
        self._pool: ProcessPoolExecutor | None = None

    async def answer(self, request: bytes) -> bytes:
        """Raises `BadRequest`."""
        pool = self._pool = self._pool or ProcessPoolExecutor(
            PROCESSES, get_context("spawn"), follow_parent
        )
        try:
            with self._searches.labels("refused").count_exceptions():
                job = pool.submit(answer_request, request, self._encoder)
                answer = await asyncio.wrap_future(job)
        except BrokenProcessPool as error:
            self._pool = None
            raise BadRequest("the process that held this request died") from error
        self._searches.labels("answered").inc()
        return answer
