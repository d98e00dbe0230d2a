import doctest
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from river import checks
from sklearn.metrics import adjusted_mutual_info_score as ami

from tagsim_core import TagSetKMeans, estimator, river_clusterer
from tagsim_core.embedding import cholesky
from tagsim_core.river_clusterer import TagSetClusterer
from tests.support.topics import planted

TAG_SETS, LABELS = planted(4, 1500, noise=0.05)


def one_by_one():
    model = TagSetKMeans()
    for tags in TAG_SETS:
        model.learn_one(tags)
    return model


@pytest.mark.parametrize("build", [one_by_one, lambda: TagSetKMeans().learn_many(iter(TAG_SETS))])
def test_both_ways_of_learning_and_of_predicting_find_the_topics(build):
    model = build()
    clusters = model.predict_many(TAG_SETS)
    assert clusters == [model.predict_one(tags) for tags in TAG_SETS]
    assert ami(LABELS, clusters) > 0.9
    assert set(model.labels) == set(clusters)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_predict_one_agrees_with_predict_many_on_sets_that_mix_topics(metric):
    model = TagSetKMeans(metric=metric).learn_many(TAG_SETS)
    mixed = [[*one, *other] for one, other in zip(TAG_SETS[:300], TAG_SETS[::-1], strict=False)]
    clusters = model.predict_many(mixed)
    assert len(set(clusters)) > 2
    assert clusters == [model.predict_one(tags) for tags in mixed]


def test_nothing_known_is_none():
    model = TagSetKMeans()
    assert (model.predict_one({"a"}), model.predict_many([{"a"}, ()])) == (None, [None, None])
    assert model.learn_many([]).refit().labels == {}
    assert model.learn_many(TAG_SETS).predict_one({"a"}) is None


def test_a_tag_from_learn_one_is_usable_at_once_and_survives_pickling():
    model = TagSetKMeans().learn_many(TAG_SETS)
    model.learn_one(["t1.0", "Fresh"])
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert copy.predict_many([["fresh"]]) == [model.predict_one(["t1.0"])] != [None]
        assert copy.refit().predict_one(["fresh"]) == model.predict_one(["t1.0"])


@pytest.mark.parametrize("method", ["learn_one", "predict_one"])
def test_a_string_is_not_taken_for_its_letters(method):
    with pytest.raises(TypeError, match="single string 'bread'"):
        getattr(TagSetKMeans(), method)("bread")


@pytest.mark.parametrize(
    "check", list(checks.yield_checks(TagSetClusterer())), ids=lambda check: check.__name__
)
def test_rivers_estimator_checks(check):
    check(TagSetClusterer())


@pytest.mark.parametrize("module", [cholesky, estimator, river_clusterer])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_examples_in_the_library_page():
    page = Path(__file__).parents[2] / "docs" / "library.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert attempted and not failed


@pytest.mark.parametrize(
    ("module", "slow"),
    [("options", {"numpy"}), ("estimator", {"river", "sklearn", "scipy.stats", "scipy.linalg"})],
)
def test_slow_imports_are_left_out(module, slow):
    code = f"import sys, tagsim_core.{module}; print(*sys.modules)"
    assert not slow & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
