"""Answers search requests in other processes, so that a large one cannot hold up the stream."""

import asyncio
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

from tagsim.processes import follow_parent
from tagsim.search.requests import BadRequest, answer_request
from tagsim.worker import metrics

PROCESSES = 2


class Searcher:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def answer(self, request: bytes) -> bytes:
        """Raises `BadRequest`."""
        pool = self._pool = self._pool or ProcessPoolExecutor(
            PROCESSES, get_context("spawn"), follow_parent
        )
        try:
            with metrics.SEARCHES.labels("refused").count_exceptions():
                answer = await asyncio.wrap_future(pool.submit(answer_request, request))
        except BrokenProcessPool as error:
            self._pool = None
            raise BadRequest("the process that held this request died") from error
        metrics.SEARCHES.labels("answered").inc()
        return answer
