"""The routes that are not a question to the model. Those are in `worker/queries.py`."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from uuid import uuid4

from aiohttp import web
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.inputs.limits import TooManyRecords
from tagsim.outputs import Assignment
from tagsim.search.requests import BadRequest, TooLarge
from tagsim.web.bodies import SMALL_BODY_BYTES, Bodies
from tagsim.web.metrics import serve_metrics
from tagsim.web.openapi import describe
from tagsim.web.page import page
from tagsim.web.routes import ROUTES, respond, route
from tagsim.web.schemas import TEXT, Health, Readiness, Status, array, either, ref
from tagsim.worker.delivery import Unavailable
from tagsim.worker.loop import Worker
from tagsim.worker.map import MapCache
from tagsim.worker.queries import Queries
from tagsim.worker.role import predict
from tagsim.worker.searcher import Searcher

IDEMPOTENCY_KEY = "Idempotency-Key"
RETRY_KEY = {
    "name": IDEMPOTENCY_KEY,
    "in": "header",
    "schema": TEXT,
    "description": "The same key and body give records without ids the same ids again.",
}
DOCUMENTS = {
    "schema": either(ref("Document"), array(ref("Document"))),
    "example": [{"id": "q17", "tags": ["bread", "yeast"]}],
}
OUTCOMES = array(either(ref("Assignment"), ref("Refusal")))
SEARCH = {
    "schema": either(ref("SearchRequest"), array(ref("SearchResult"))),
    "example": {"query": "jaguar", "documents": [{"text": "A big cat"}, {"text": "A Jaguar car"}]},
}


class Api:
    """The handlers. They raise aiohttp's errors and `Unavailable`, which become JSON answers."""

    def __init__(self, worker: Worker, searcher: Searcher) -> None:
        self.worker, self._searcher = worker, searcher
        self.bodies, self._maps = Bodies(), MapCache()

    @property
    def queries(self) -> Queries:
        if (role := self.worker.role) is None:
            raise Unavailable("the worker has not loaded its state yet")
        return Queries(role, self.worker.decoder.renamed, self.worker.encoding, self._maps)

    @route("/", "getPage", TEXT, media="text/html")
    async def page(self, _: web.Request) -> web.Response:
        """The live page"""
        return page()

    @route("/openapi.json", "getDescriptionAtRoot", {"type": "object"})
    @route("/api/openapi.json", "getDescription", {"type": "object"})
    async def description(self, _: web.Request) -> web.Response:
        """This description"""
        return respond(describe(ROUTES))

    @route("/metrics", "getMetrics", TEXT, media="text/plain", public=True)
    async def metrics(self, request: web.Request) -> web.StreamResponse:
        """Metrics for Prometheus; those that hold tags need the token"""
        return await serve_metrics(request, self.worker.metrics.registry)

    @route("/healthz", "getHealth", Health, refusals=[503], public=True)
    async def health(self, _: web.Request) -> web.Response:
        """Whether the loop is making progress"""
        if self.worker.healthy:
            return respond(Health(True))
        return respond(Health(False, "the loop has stopped making progress"), 503)

    @route("/readyz", "getReadiness", Readiness, refusals=[503], public=True)
    async def readiness(self, _: web.Request) -> web.Response:
        """Whether the worker is taking documents"""
        if self.worker.ready.is_set():
            return respond(Readiness(True))
        return respond(Readiness(False, "recovering, or waiting for the broker"), 503)

    @route("/api/status", "getStatus", Status)
    async def status(self, _: web.Request) -> web.Response:
        """The worker's state and totals"""
        role = self.worker.role
        return respond(
            {
                "ready": self.worker.ready.is_set(),
                "role": role and role.name,
                "documents": role and role.documents,
                "clusters": role and len(role.model.ids),
                "tags": role and len(role.model.tags),
                "model": role and role.model.number,
                "pair_share": role and role.pair_share,
            }
        )

    @route("/api/assign", "assignDocuments", either(ref("Assignment"), OUTCOMES), body=DOCUMENTS)
    async def assign(self, request: web.Request) -> web.Response:
        """Assign without learning: one assignment for one document, or else an array"""
        body = await self.bodies.read(request)
        async with self.bodies.turn(body):
            batch = await self._decode(body, str)
            await self.worker.encoding.prepare(self.queries.role.model, batch.documents.tags)
            records = predict(self.queries.role, batch).records()
            if len(records) == 1 and not batch.rejections and not body.lstrip().startswith(b"["):
                return respond(records[0])
            return self.bodies.sending(_outcomes(batch, records))

    @route("/api/documents", "addDocuments", OUTCOMES, body=DOCUMENTS, headers=[RETRY_KEY])
    async def documents(self, request: web.Request) -> web.Response:
        """Add, edit or delete documents; answers in order, once they are durable"""
        key = request.headers.get(IDEMPOTENCY_KEY) or uuid4().hex
        body = await self.bodies.read(request)
        name = cache(partial(_post_name, key, body))
        # Before the turn, so that posts to a worker that is not ready hold up no other request.
        await self.worker.wait_until_ready()
        async with self.bodies.turn(body):
            batch = await self._decode(body, lambda index: f"{name()}:{index}")
            try:
                assignments = await self.worker.submit(batch)
            except Unavailable as error:
                return _retry_with(key, error)
            return self.bodies.sending(_outcomes(batch, assignments))

    @route("/api/search", "clusterResults", ref("SearchAnswer"), body=SEARCH)
    async def search(self, request: web.Request) -> web.Response:
        """Cluster and rank a query's results; several queries answer with one line each"""
        try:
            answer = await self._searcher.answer(await self.bodies.read(request))
        except BadRequest as error:
            return respond({"error": str(error)}, 413 if isinstance(error, TooLarge) else 400)
        return self.bodies.sending(web.Response(body=answer, content_type="application/json"))

    async def _decode(self, body: bytes, place: Callable[[int], str]) -> Batch:
        """In a thread if it may take long, so that other requests are answered meanwhile."""
        decoder = self.worker.decoder
        try:
            with self.worker.metrics.decode_seconds.time():
                if len(body) <= SMALL_BODY_BYTES and not decoder.uses_registry:
                    return decoder.decode_body(body, place)
                return await asyncio.to_thread(decoder.decode_body, body, place)
        except TooManyRecords as error:
            raise web.HTTPRequestEntityTooLarge(0, 0, text=str(error)) from None
        except TagsimError as error:
            raise Unavailable(str(error)) from error


def _post_name(key: str, body: bytes) -> str:
    return xxh3_128_hexdigest(key.encode(errors="surrogateescape") + xxh3_128_digest(body))


def _retry_with(key: str, error: Unavailable) -> web.Response:
    """The documents may have been stored, so a retry has to give them the same ids."""
    advice = f"it is safe to post the same body again with the header {IDEMPOTENCY_KEY}: {key}"
    response = web.json_response({"error": f"{error}; {advice}"}, status=503)
    response.headers.update({"Retry-After": "1", IDEMPOTENCY_KEY: key})
    return response


def _outcomes(batch: Batch, assignments: list[Assignment]) -> web.Response:
    """The assignments in order, with an error in the place of each record that is no document."""
    refusals = [{"index": bad.index, "error": bad.reason} for bad in batch.rejections]
    if refusals and not assignments:
        return respond({"error": batch.rejections[0].reason, "rejected": refusals}, 400)
    outcomes: list[object] = []
    done = 0
    for rejection, refusal in zip(batch.rejections, refusals, strict=True):
        outcomes += assignments[done : (done := rejection.documents_before)]
        outcomes.append(refusal)
    outcomes += assignments[done:]
    return respond(outcomes)
