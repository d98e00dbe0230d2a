"""A search request in JSON, and its answer."""

from typing import Annotated, Any

import msgspec

from tagsim.search.clustering import ENCODED_CHARACTERS, MAX_RESULTS, answer, results_of
from tagsim.search.engines import check_content, unwrapped
from tagsim.search.queries import by_query
from tagsim.search.records import CONTENT_FIELDS, Settings, converted
from tagsim.text.errors import BadRequest, TooLarge

__all__ = ["MAX_BYTES", "MAX_RESULTS", "BadRequest", "TooLarge", "answer_request"]

MAX_BYTES = 8 * 2**20
MAX_QUERIES = 50
EXPECTED = 'expected {"query": "...", "documents": [...]}, or an array or JSON Lines of results'


class Request(Settings, frozen=True):
    id: Annotated[str, msgspec.Meta(max_length=1000)] | int | None = None
    query: str = ""


def answer_request(body: bytes, encoder: str | None = None) -> bytes:
    """The JSON answer to a request object, or to an array or JSON Lines of results.

    Results that name several queries get one line each. Raises only `BadRequest`.
    The `encoder` is the service's, since a request must not choose what is loaded.
    """
    if len(body) > MAX_BYTES:
        raise TooLarge(f"a request takes at most {MAX_BYTES} bytes, got {len(body)}")
    fields, records = _opened(_decoded(body))
    request = converted(fields, Request, "request")
    check_content(records)
    results = results_of(records)
    queries = by_query(results, request.query)
    if len(queries) > MAX_QUERIES:
        raise TooLarge(f"a request takes at most {MAX_QUERIES} queries, got {len(queries)}")
    share = ENCODED_CHARACTERS // max(len(results), 1)
    answers = (
        answer([results[row] for row in rows], query, request, encoder, share * len(rows))
        for query, rows in queries.items()
    )
    return b"\n".join(
        msgspec.json.encode(msgspec.structs.replace(each, id=request.id)) for each in answers
    )


def _decoded(body: bytes) -> list[Any]:
    try:
        return msgspec.json.Decoder().decode_lines(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the request is not JSON: {error}") from error


def _opened(values: list[Any]) -> tuple[dict[str, Any], list[Any]]:
    """A request's own fields, and its records."""
    if len(values) > 1:
        return {}, values
    value = values[0] if values else {}
    fields, records = unwrapped(value)
    # A request whose list is missing or misnamed must not pass for one result without words.
    if isinstance(value, dict) and fields is None and value.keys().isdisjoint(CONTENT_FIELDS):
        raise BadRequest(EXPECTED)
    return fields or {}, records
