"""One query's results in, their ranked clusters out."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tagsim.search.labels import labels, set_label
from tagsim.search.queries import by_query
from tagsim.search.records import Answer, Hit, Result, ResultCluster, Settings, converted
from tagsim.search.terms import MAX_TAGS, Terms, readable
from tagsim.text.errors import BadRequest, TooLarge
from tagsim.text.markup import BLOCK_END
from tagsim_core.arrays import Floats, Ints
from tagsim_core.encoder.loading import load_encoder
from tagsim_core.search.apriori import frequent_set_clusters
from tagsim_core.search.embeddings import with_embeddings
from tagsim_core.search.linkage import topics
from tagsim_core.search.similarity import cosines, query_scores, smtp

MAX_RESULTS = 2000
"""Every pair of results is compared, so time and memory grow with the square of this."""
ENCODED_CHARACTERS = 150_000
"""Shared evenly between the results. An encoder takes seconds for them."""


def cluster_results(
    results: Iterable[object],
    query: str = "",
    *,
    encoder: str | Path | None = None,
    **settings: Any,
) -> Answer:
    """Group a query's results by topic, and rank each group by the query.

    A result is a text, a `Result`, or a mapping of its fields. One without an id gets its
    position, from 1, and one that repeats an id is left out. `settings` are the fields of
    `Settings`: `method`, `similarity`, `min_support`, `language` and `nouns`. `encoder` is a
    model's name on Hugging Face, from which it is downloaded once, or its folder.

    Raises `BadRequest`, a `ValueError`, on a wrong record or setting, or past `MAX_RESULTS`.

    >>> texts = ["Jaguar cars", "A used Jaguar car", "Jaguars are cats", "A big cat", "Guitars"]
    >>> answer = cluster_results(texts, "jaguar")
    >>> [(cluster.label, [hit.id for hit in cluster.documents]) for cluster in answer.clusters]
    [('Jaguar cars', ['1', '2']), ('cats', ['3', '4'])]
    >>> answer.other
    [Hit(id='5', score=0.0)]
    """
    chosen, read = converted(settings, Settings, "settings"), results_of(list(results))
    (asked, rows), *others = by_query(read, query).items()
    if others:
        raise BadRequest(f"the results name {len(others) + 1} queries; pick one with `query`")
    name = load_encoder(encoder, download=True).name if encoder else None
    return answer([read[row] for row in rows], asked, chosen, name)


def results_of(records: Sequence[object]) -> list[Result]:
    _limit(len(records))
    return [Result.of(record, f"result {number}") for number, record in enumerate(records, 1)]


def identified(results: Sequence[Result]) -> dict[str, int]:
    """The position of the first result with each id."""
    given = {str(result.id) for result in results if result.id is not None}
    positions: dict[str, int] = {}
    for position, result in enumerate(results):
        name = str(position + 1 if result.id is None else result.id)
        while result.id is None and name in given:
            name = f"#{name}"
        positions.setdefault(name, position)
    return positions


def answer(
    results: Sequence[Result],
    query: str,
    settings: Settings,
    encoder: str | None = None,
    encoded_characters: int = ENCODED_CHARACTERS,
) -> Answer:
    """`cluster_results`, for records and settings that have been checked."""
    _limit(len(results))
    if not results:
        return Answer(query, [], [])
    positions = identified(results)
    results = [results[position] for position in positions.values()]
    terms = Terms(results, query, settings)
    scores = query_scores(terms.counts, terms.query).round(4)
    hits = list(map(Hit, positions, scores.tolist()))

    def ranked(rows: Iterable[int]) -> list[Hit]:
        return sorted((hits[row] for row in rows), key=lambda hit: -hit.score)

    if settings.method == "apriori":
        found = _by_keyword_sets(terms, settings)
    else:
        similar = _similarities(terms, settings)
        if encoder:
            texts = [_sentence(result)[: encoded_characters // len(results)] for result in results]
            embeddings = load_encoder(encoder).encode([query, *texts])
            similar = with_embeddings(similar, embeddings[1:], embeddings[0])
        groups = topics(similar, settings.min_support or 2)
        found = list(zip(labels(terms, groups), groups, strict=True))
    found.sort(key=lambda cluster: (-len(cluster[1]), cluster[1][0]))
    other = set(range(len(hits))).difference(*(rows for _, rows in found))
    clusters = [ResultCluster(label, ranked(rows)) for label, rows in found]
    return Answer(query, clusters, ranked(sorted(other)))


def _limit(results: int) -> None:
    if results > MAX_RESULTS:
        raise TooLarge(f"a search takes at most {MAX_RESULTS} results, got {results}")


def _similarities(terms: Terms, settings: Settings) -> Floats:
    if settings.similarity == "smtp":
        return smtp(terms.counts[:, terms.query == 0])
    return cosines(terms.evidence())


def _sentence(result: Result) -> str:
    parts = *readable(result), ", ".join(result.tag_list()[:MAX_TAGS])
    return ". ".join(filter(None, (part.strip(f" {BLOCK_END}") for part in parts)))


def _by_keyword_sets(terms: Terms, settings: Settings) -> list[tuple[str, Ints]]:
    # With the query's own words, one cluster would take everything.
    columns = np.flatnonzero((terms.query == 0) & ~terms.numbers)
    clusters = frequent_set_clusters(terms.counts[:, columns], settings.min_support or 3)
    return [
        (set_label([terms.word(columns[k]) for k in keywords]), rows) for keywords, rows in clusters
    ]
