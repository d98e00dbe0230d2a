"""Posts to the API in this process, with a worker whose answers the test controls."""

import asyncio
import gzip
import json
import threading
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from tagsim.inputs.decoder import Decoder
from tagsim.inputs.options import InputOptions
from tagsim.outputs import Assignment
from tagsim.web import bodies
from tagsim.web.api import Api
from tagsim.web.guard import json_errors
from tagsim.worker.delivery import Unavailable
from tagsim.worker.metrics import Metrics


class HeldWorker:
    """Answers once `open` is set, after raising each of `faults`."""

    def __init__(self, **options):
        self.decoder = Decoder(InputOptions(**options))
        self.metrics, self.open = Metrics(), asyncio.Event()
        self.open.set()
        self.batches, self.faults = [], []

    async def wait_until_ready(self):
        pass

    async def submit(self, batch):
        self.batches.append(batch)
        await self.open.wait()
        if self.faults:
            raise self.faults.pop()
        return [Assignment(id, None, 0, 0, 0) for id in batch.ids]


@asynccontextmanager
async def serving(**options):
    worker, site = HeldWorker(**options), web.Application(middlewares=[json_errors])
    site.router.add_post("/api/documents", Api(worker, None).documents)
    async with TestClient(TestServer(site)) as client:

        async def post(body, headers=None):
            data = json.dumps(body) if isinstance(body, list) else body
            async with client.post("/api/documents", data=data, headers=headers) as response:
                return response.status, await response.json(), response.headers

        yield worker, post


def on_a_loop(test):
    def run(monkeypatch):
        asyncio.run(asyncio.wait_for(test(monkeypatch), 60))

    return run


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def padded(size):
    return b'{"id": 1}'.ljust(size)


@on_a_loop
async def test_errors_keep_their_place_among_skips_and_pages(_):
    skipped, bad = {"answer_id": 1}, 7
    page = {"items": [{"question_id": 1}, {"question_id": 2}]}
    async with serving(source="stackexchange") as (_, post):
        for body, expected in [
            ([skipped, bad, {"question_id": 3}], [1, "3"]),
            ([page, bad, skipped, bad, page, bad], ["1", "2", 1, 3, "1", "2", 5]),
        ]:
            outcomes = (await post(body))[1]
            assert [outcome.get("id", outcome.get("index")) for outcome in outcomes] == expected


@on_a_loop
async def test_a_503_names_the_key_under_which_a_retry_gets_the_same_ids(_):
    async with serving() as (worker, post):
        worker.faults.append(Unavailable("the documents may not have been stored"))
        status, answer, headers = await post([{"tags": ["a"]}])
        key = headers["Idempotency-Key"]
        assert (status, f"Idempotency-Key: {key}" in answer["error"]) == (503, True)
        assert (await post([{"tags": ["a"]}], {"Idempotency-Key": key}))[0] == 200
        assert worker.batches[0].ids == worker.batches[1].ids


@on_a_loop
async def test_large_bodies_take_turns_and_the_excess_is_refused_at_once(monkeypatch):
    size = 2 * bodies.SMALL_BODY_BYTES
    monkeypatch.setattr(bodies, "MAX_HELD_BYTES", 2 * size + 1000)
    packed = gzip.compress(padded(size)), {"Content-Encoding": "gzip"}
    async with serving() as (worker, post):
        worker.open.clear()
        posts = [asyncio.create_task(post(*packed))]
        await until(lambda: worker.batches)
        posts += [asyncio.create_task(post(*packed)) for _ in range(2)]
        assert (await next(asyncio.as_completed(posts)))[0] == 503
        posts.append(asyncio.create_task(post([{"id": "small"}])))
        await until(lambda: len(worker.batches) > 1)
        assert [batch.ids for batch in worker.batches] == [["1"], ["small"]]
        worker.open.set()
        assert sorted(answer[0] for answer in await asyncio.gather(*posts)) == [200, 200, 200, 503]
        assert [(await post(*packed))[0] for _ in range(3)] == [200] * 3


@on_a_loop
async def test_small_bodies_share_a_limit_and_wait_only_so_long(monkeypatch):
    fitting = bodies.SMALL_BODIES_BYTES // bodies.SMALL_BODY_BYTES
    body = padded(bodies.SMALL_BODY_BYTES)
    async with serving() as (worker, post):
        worker.open.clear()
        posts = [asyncio.create_task(post(body)) for _ in range(fitting)]
        await until(lambda: len(worker.batches) == fitting)
        with monkeypatch.context() as patch:
            patch.setattr(bodies, "WAIT_SECONDS", 0.01)
            assert (await post(body))[0] == 503
        posts += [asyncio.create_task(post(body)) for _ in range(2 * fitting)]
        worker.open.set()
        assert {answer[0] for answer in await asyncio.gather(*posts)} == {200}


@on_a_loop
async def test_a_body_that_stops_arriving_is_given_up(monkeypatch):
    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 0.01)

    async def stalling():
        yield b"["
        await asyncio.Event().wait()

    async with serving() as (_, post):
        assert (await post(stalling()))[0] == 408


@on_a_loop
async def test_too_many_records_are_refused(_):
    async with serving() as (worker, post):
        status, answer, _ = await post(b"{}\n" * 500_001, {})
        assert (status, "500,000" in answer["error"], worker.batches) == (413, True, [])


@on_a_loop
async def test_a_slow_registry_holds_up_no_other_request(monkeypatch):
    asked, answered = threading.Event(), threading.Event()

    def slowly(*_, **__):
        asked.set()
        assert answered.wait(10)
        raise TimeoutError

    monkeypatch.setattr("tagsim.inputs.decoding.registry.urlopen", slowly)
    async with serving(schema_registry="http://127.0.0.1:1") as (_, post):
        framed = asyncio.create_task(post(b"\0\0\0\0\1x"))
        await until(asked.is_set)
        assert (await post([{"id": 1}]))[0] == 200
        answered.set()
        assert (await framed)[0] == 503
