"""Search results that a real encoder compares."""

import json

import pytest

from tagsim.search import cluster_results
from tagsim.search.clustering import ENCODED_CHARACTERS
from tagsim.search.requests import answer_request

# No two share a word but the query.
TEXTS = [
    "Jaguar unveils a luxury sedan",
    "Jaguar automobile dealership",
    "Used Jaguar cars and vehicles",
    "The jaguar is a rainforest predator",
    "Jaguar: wild animal of the Amazon jungle",
    "Endangered species: jaguar habitat",
]


def groups(answer):
    return sorted(sorted(int(hit.id) for hit in one.documents) for one in answer.clusters)


def test_results_meet_without_sharing_a_word(minilm):
    answer = cluster_results(TEXTS, "jaguar", encoder=minilm)
    assert groups(answer) == [[1, 2, 3], [4, 5, 6]]
    assert all(cluster.label for cluster in answer.clusters)
    assert groups(cluster_results(TEXTS, "jaguar")) == []


@pytest.mark.parametrize("texts", [[""], ["", " "], ["jaguar"] * 3, ["🜁", "🜂", "cars"]])
@pytest.mark.parametrize("query", ["", "jaguar"])
def test_every_result_is_answered_however_little_it_says(minilm, texts, query):
    answer = cluster_results(texts, query, encoder=minilm)
    assert sum(map(len, groups(answer))) + len(answer.other) == len(texts)


def test_a_request_is_encoded_within_one_allowance(minilm, encoded):
    results = [{"query": f"q{n % 4}", "text": "x" * 1000} for n in range(400)]
    answer_request(json.dumps(results).encode(), minilm)
    assert ENCODED_CHARACTERS / 2 < sum(len(text) for text, _ in encoded) < ENCODED_CHARACTERS + 100
