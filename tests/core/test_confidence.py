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
