import sys

import msgspec
import pytest

from tagsim.search import BadRequest, TooLarge, cluster_results
from tests.search.samples import JAGUAR, JAGUAR_BY_APRIORI, JAGUAR_RECORDS, groups, planted

every_method = pytest.mark.parametrize(
    "settings", [{}, {"similarity": "smtp"}, {"method": "apriori", "min_support": 2}], ids=str
)


def test_apriori_gives_the_worked_example():
    answer = cluster_results(JAGUAR_RECORDS, method="apriori", min_support=2)
    assert msgspec.to_builtins(answer) == JAGUAR_BY_APRIORI


@pytest.mark.parametrize("method", ["default", "apriori"])
def test_min_support_leaves_small_groups_out(method):
    answer = cluster_results(JAGUAR, "jaguar", method=method, min_support=3)
    assert groups(answer) == [{"1", "2", "3"}]


@pytest.mark.parametrize(
    ("sizes", "everyday_words"),
    [([20, 10], 0), ([85, 10, 5], 0), ([5] * 30, 2), ([30, 20, 10], 200)],
    ids=["two topics", "a dominant topic", "many topics", "long pages"],
)
def test_planted_topics_are_found_without_their_number(sizes, everyday_words):
    texts, topics = planted(sizes, everyday_words)
    assert groups(cluster_results(texts)) == topics


def test_tags_count_as_evidence():
    tags = [["C"], ["go"], "#c, x", ["Go"]]
    results = [{"text": text, "tags": own} for text, own in zip("abcd", tags, strict=True)]
    answer = cluster_results(results)
    assert groups(answer) == [{"1", "3"}, {"2", "4"}]
    assert [cluster.label for cluster in answer.clusters] == ["C", "go"]


@pytest.mark.parametrize("tag", ["sqliteutils", "sqlite-utils", "SQLite_util"])
def test_a_label_has_one_spelling_of_each_thing(tag):
    results = [{"text": f"sqlite utils, {word}", "tags": [tag]} for word in ("cli", "api", "docs")]
    results += [{"text": "guitar amp"}] * 2
    assert cluster_results(results).clusters[0].label == "sqlite utils"
    assert cluster_results(results, method="apriori").clusters[0].label == "sqlite utils"


def test_labels_are_phrases_as_they_were_written():
    texts = [
        "Iwo Jima in World War II",
        "World War II reached Iwo Jima",
        "Volcanic Islands: Iwo Jima",
        "Iwo Jima, one of the Volcanic Islands",
    ]
    labels = [cluster.label for cluster in cluster_results(texts, "iwo jima").clusters]
    assert labels == ["World War II", "Volcanic Islands"]


@pytest.mark.parametrize(
    ("texts", "query", "language"),
    [
        (["苹果手机发布", "苹果是水果", "新款苹果手机", "水果苹果很甜"], "苹果", "auto"),
        (["KİTAPLAR", "ILIK su", "kitabı", "ılık hava"], "", "tr"),
        (["kitaplar", "otomobiller", "kitapçı", "otomobili"], "", "auto"),
    ],
)
def test_other_languages(texts, query, language):
    assert groups(cluster_results(texts, query, language=language)) == [{"1", "3"}, {"2", "4"}]


def test_nouns_can_be_selected():
    pytest.importorskip("textblob")
    texts = ["beautiful car", "beautiful cat", "ugly car", "beautiful"]
    settings = {"method": "apriori", "min_support": 2}
    assert cluster_results(texts, **settings).clusters[0].label == "beautiful"
    assert cluster_results(texts, nouns=True, **settings).clusters[0].label == "car"


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "textblob.en", None)
    with pytest.raises(BadRequest, match=r"\.\[nouns\]"):
        cluster_results(["car"], nouns=True)


@every_method
@pytest.mark.parametrize("texts", [[], ["car"], ["", "...", "the"], ["jaguar"] * 3, ["cat", "car"]])
def test_results_with_nothing_in_common_are_other(texts, settings):
    answer = cluster_results(texts, "jaguar", **settings)
    assert answer.clusters == []
    assert [hit.id for hit in answer.other] == [str(n + 1) for n in range(len(texts))]


@every_method
@pytest.mark.parametrize("count", [2, 3, 200])
def test_identical_results_are_one_cluster(count, settings):
    answer = cluster_results(["red jaguar car"] * count, "jaguar", **settings)
    assert [len(group) for group in groups(answer)] == [count]


def test_a_repeated_id_is_left_out_but_never_a_result_without_one():
    results = [{"id": 2, "text": "jaguar"}, {"text": "cat"}, {"id": "2", "text": "car"}]
    other = cluster_results(results, "jaguar").other
    assert [(hit.id, hit.score) for hit in other] == [("2", 1), ("#2", 0)]


def test_too_many_results_are_refused():
    assert len(cluster_results([""] * 2000).other) == 2000
    with pytest.raises(TooLarge, match="at most 2000"):
        cluster_results([""] * 2001)


def test_mistakes_in_a_call_are_named():
    with pytest.raises(BadRequest, match="support"):
        cluster_results(JAGUAR, support=2)
    with pytest.raises(BadRequest, match="2 queries"):
        cluster_results([*JAGUAR_RECORDS, {"query": "puma", "text": "shoe"}])
