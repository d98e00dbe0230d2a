"""The questions about remembered documents. Each is a route, as those in `queries.py` are."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, TypeAlias

from msgspec import Meta

from tagsim.worker.delivery import Unavailable
from tagsim.worker.queries import Id, Limit, Queries, QueryError, read
from tagsim_core.queries.documents import CURSOR, Catalogue, Members, Order, StoredDocument

After: TypeAlias = Annotated[str, Meta(pattern=f"^{CURSOR}$", description="the last page's `next`")]

# A document that is being committed is looked up again so often, and so many times.
RETRY_SECONDS, RETRIES = 0.005, 2000
# A search reads every document. One at a time leaves a core for the stream and for other reads.
_SEARCHES = ThreadPoolExecutor(1, "similar")


@read("/api/documents", "listDocuments")
async def documents(queries: Queries, limit: Limit = 20, after: After | None = None) -> Members:
    """The remembered documents, newest first"""
    _check_order("newest", after)
    return await asyncio.to_thread((await queries.catalogue()).newest, limit, after)


@read("/api/documents/{id}", "getDocument")
async def document(queries: Queries, id: str) -> StoredDocument:
    """A remembered document, and where it is now"""
    if found := (await _settled(queries, id)).document(id):
        return found
    raise _unknown(id)


@read("/api/documents/{id}/similar", "listSimilarDocuments")
async def similar(queries: Queries, id: str, limit: Limit = 10) -> Members:
    """The remembered documents that are most like one, the most similar first"""
    search = (await _settled(queries, id)).similar
    found = await asyncio.get_running_loop().run_in_executor(_SEARCHES, search, id, limit)
    if found is None:
        raise _unknown(id)
    return Members(documents=found, next=None)


@read("/api/clusters/{id}/documents", "listClusterDocuments")
async def cluster_documents(
    queries: Queries, id: Id, order: Order = "newest", limit: Limit = 20, after: After | None = None
) -> Members:
    """A page of a cluster's remembered documents"""
    _check_order(order, after)
    catalogue = await queries.catalogue()
    page = partial(catalogue.of_cluster, queries.live_id(id), order, limit, after)
    # The newest are found in less time than a thread would spend waiting for its turns.
    return page() if order == "newest" else await asyncio.to_thread(page)


@read("/api/stories/{id}/documents", "listStoryDocuments")
async def story_documents(
    queries: Queries, id: Id, order: Order = "newest", limit: Limit = 20, after: After | None = None
) -> Members:
    """A page of a story's remembered documents, even if it has ended"""
    _check_order(order, after)
    catalogue = await queries.catalogue()
    if not 0 < id < queries.role.next_story:
        raise QueryError(404, "no story is known to have had this id")
    return await asyncio.to_thread(catalogue.of_story, id, order, limit, after)


def _check_order(order: Order, after: str | None) -> None:
    if after and not after.startswith(order):
        raise QueryError(400, "after is from a page in another order: give each page the same one")


async def _settled(queries: Queries, id: str) -> Catalogue:
    if not (await queries.catalogue()).document(id):  # Another worker may just have taken it.
        await queries.role.caught_up()
    for _ in range(RETRIES):
        if (catalogue := await queries.catalogue()).is_settled(id):
            return catalogue
        await asyncio.sleep(RETRY_SECONDS)
    raise Unavailable("a change to this document is still being stored")


def _unknown(id: str) -> QueryError:
    return QueryError(404, f"No document with the id {id} is remembered.")
