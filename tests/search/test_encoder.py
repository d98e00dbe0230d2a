"""Search results that a real encoder compares."""

import json

import pytest

from tagsim.search import cluster_results
from tagsim.search.clustering import ENCODED_CHARACTERS
from tagsim.search.requests import BadRequest, answer_request
from tests.support.processes import run, write_lines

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


def test_the_commands_and_the_service_take_the_option(minilm, embed, tmp_path):
    results = [{"query": "jaguar", "text": t, "labels": [str(n // 3)]} for n, t in enumerate(TEXTS)]
    path, option = write_lines(tmp_path / "results.jsonl", results), ["--encoder", minilm]
    answer = json.loads(run("search", path, *option).stdout)
    assert [len(cluster["documents"]) for cluster in answer["clusters"]] == [3, 3]
    assert embed(*option).ready().post("/api/search", results) == answer
    assert "F 1.000" in run("evaluate", path, *option).stderr


def test_a_request_cannot_choose_an_encoder():
    with pytest.raises(BadRequest, match="encoder"):
        answer_request(json.dumps({"documents": TEXTS, "encoder": "some/model"}).encode())
