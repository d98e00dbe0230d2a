import pickle

import numpy as np
import pytest

from tagsim.worker.metrics import Metrics
from tagsim_core.estimator import TagSetKMeans
from tagsim_core.tagsets import TagSets
from tests.support.documents import topical

CLEAR = ["bread0", "bread1", "bread2"]


@pytest.fixture(scope="module", params=[{}, {"k": 3, "metric": "euclidean"}], ids=str)
def model(request):
    tag_sets = [record["tags"] for record in topical(1500)]
    return TagSetKMeans(**request.param).learn_many(tag_sets).model


def confidences(model, *tag_sets):
    return model.predict(TagSets.of(tag_sets)).confidences.tolist()


def test_it_falls_when_tags_disagree_or_are_unknown(model):
    mixed, unknown = ["bread0", "bread1", "guitar0"], ["bread0", "bread1", "never seen"]
    clear, *doubtful = confidences(model, CLEAR, mixed, unknown)
    assert clear > 0.8
    assert 0 < min(doubtful) <= max(doubtful) < clear - 0.15


def test_it_is_zero_where_nothing_fits(model):
    assert confidences(model, [], ["never seen"]) == [0, 0]


def test_the_histogram_counts_each_value_up_to_its_bound():
    metrics = Metrics()
    for _ in range(2):
        metrics.confidences.observe(np.array([1, 0.5, 0, 0.55], np.float32))
    sample = metrics.registry.get_sample_value
    bounds = "0.1", "0.5", "0.6", "0.9", "1.0", "+Inf"
    counts = [sample("tagsim_confidence_ratio_bucket", {"le": bound}) for bound in bounds]
    assert counts == [2, 4, 6, 6, 8, 8]
    assert sample("tagsim_confidence_ratio_sum") == pytest.approx(4.1)


def test_one_tag_is_some_evidence_but_less_than_three(model):
    one, three = confidences(model, CLEAR[:1], CLEAR)
    assert 0.3 < one < three - 0.2


def test_a_tag_of_two_topics_is_doubtful():
    records = topical(1500)
    tag_sets = [r["tags"] + ["shared"] * (r["label"] != "python") for r in records]
    model = TagSetKMeans(k=3).learn_many(tag_sets).model
    shared, own = confidences(model, ["shared"], ["bread0"])
    assert shared < own / 2


def test_common_tags_of_different_topics_are_told_from_real_documents():
    """Every document has two of the same few tags, so all vectors lean one way."""
    random, topics = np.random.default_rng(0), [f"topic{n}." for n in range(8)]
    common = lambda: [f"common{n}" for n in random.choice(6, 2, replace=False)]  # noqa: E731
    real = [record["tags"] + common() for record in topical(3000, topics)]
    mixed = [[f"{t}0" for t in random.choice(topics, 3, replace=False)] + common() for _ in real]
    model = TagSetKMeans(k=8).learn_many(real).model
    assert max(confidences(model, *mixed)) < 0.2 < min(confidences(model, *real))


@pytest.mark.parametrize("topics", [["bread"], ["bread"] * 19 + ["guitar"]], ids=len)
def test_a_topic_that_is_most_of_the_stream_is_still_trusted(topics):
    tag_sets = [record["tags"] for record in topical(1500, topics)]
    assert confidences(TagSetKMeans().learn_many(tag_sets).model, CLEAR)[0] > 0.7


def test_a_young_cluster_is_trusted_as_far_as_its_tags_fill_a_document():
    estimator = TagSetKMeans().learn_many([record["tags"] for record in topical(1500)])
    model = estimator.learn_many([["quake", "tremor", "rubble"]] * 20).model
    assert model.clusters.young
    probes = ["quake", "tremor", "rubble"], ["quake"], ["quake", "bread0"]
    assert len(set(model.predict(TagSets.of(probes)).clusters)) == 1
    whole, one, mixed = confidences(model, *probes)
    assert whole > 0.8 > one > 0.5 > mixed > 0


def test_a_stored_model_gives_the_same(model):
    probes = CLEAR, ["bread0", "guitar0", "never seen"]
    assert confidences(pickle.loads(pickle.dumps(model)), *probes) == confidences(model, *probes)
