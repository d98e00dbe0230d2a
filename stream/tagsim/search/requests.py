"""A search request in JSON, and its answer."""

import msgspec

from tagsim.search.clustering import cluster_results
from tagsim.search.records import BadRequest, Result, TooLarge

__all__ = ["MAX_BYTES", "BadRequest", "TooLarge", "answer_request"]

MAX_BYTES = 16 * 2**20


class Request(msgspec.Struct):
    documents: list[Result]
    query: str = ""
    id: str | int | None = None


def answer_request(body: bytes) -> bytes:
    try:
        request = msgspec.json.decode(body, type=Request)
    except (ValueError, RecursionError) as error:
        raise BadRequest(str(error)) from error
    if len(request.documents) > 2000 or len(body) > MAX_BYTES:
        raise TooLarge("a request holds at most 2,000 results and 16 MiB")
    answer = cluster_results(request.documents, request.query)
    answer.id = request.id
    return msgspec.json.encode(answer)
