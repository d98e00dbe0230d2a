"""`TagSetKMeans` among scikit-learn, pandas and Polars."""

import pickle
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone, is_clusterer
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from tagsim_core import TagSetKMeans
from tagsim_core.library.columns import batches
from tagsim_core.river_clusterer import TagSetClusterer
from tests.support.documents import topical

TAGS = [document["tags"] for document in topical(150)]
TOPICS = [document["label"] for document in topical(150)]
NOON = datetime(2024, 3, 1, 12)


@pytest.fixture(scope="module")
def fitted():
    return TagSetKMeans().fit(TAGS)


# The other checks fit matrices of numbers, or want the constructor to accept bad values.
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_estimators_unfitted",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
    ],
)
def test_scikit_learns_estimator_checks(check):
    getattr(estimator_checks, check)("TagSetKMeans", TagSetKMeans())


def test_a_clone_has_the_parameters_and_nothing_learned_and_a_pickle_has_both():
    model = TagSetKMeans("auto", half_life="off", stories=True).fit(TAGS)
    copy, pickled = clone(model), pickle.loads(pickle.dumps(model))
    assert repr(copy) == repr(pickled) == "TagSetKMeans(k='auto', half_life='off', stories=True)"
    assert is_clusterer(copy)
    assert pickled.labels_.tolist() == pickled.predict(TAGS).tolist() == model.labels_.tolist()
    with pytest.raises(NotFittedError):
        copy.transform(TAGS)


def test_fit_starts_afresh_and_partial_fit_goes_on(fitted):
    model = TagSetKMeans(k=2).fit([["sailing", "boat"], ["chess"]]).set_params(k=None)
    assert model.fit_predict(iter(TAGS)).tolist() == fitted.labels_.tolist()
    assert model.predict([["sailing"]]).tolist() == [-1]
    model.partial_fit([["bread1", "rye"]])
    assert model.labels_ == model.predict([["rye"]]) == fitted.predict([["bread1"]])
    assert sum(cluster.size for cluster in model.clusters()) == len(TAGS) + 1


def test_parameters_that_are_set_before_learning_are_used():
    model = TagSetKMeans()
    assert model.predict_one(["bread1"]) is None
    assert len(model.set_params(k=2).partial_fit(TAGS).labels) == 2
    with pytest.raises(ValueError, match="'kay'"):
        model.set_params(kay=2)


def test_a_grid_search_finds_the_number_of_topics():
    search = GridSearchCV(TagSetKMeans(), {"k": [2, 3, 9]}, scoring="adjusted_rand_score", cv=2)
    assert search.fit(pd.Series(TAGS), TOPICS).best_params_ == {"k": 3}
    assert GridSearchCV(TagSetKMeans(), {"k": [1, 3]}, cv=2).fit(TAGS).best_params_ == {"k": 3}


def test_its_vectors_feed_a_classifier_in_a_pipeline():
    frame = pd.DataFrame({"tags": TAGS, "other": 0})
    columns = ColumnTransformer([("tags", TagSetKMeans(), ["tags"])])
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame[:100], TOPICS[:100])
    assert pipeline.score(frame[100:], TOPICS[100:]) == 1
    assert len(columns.get_feature_names_out()) == columns.transform(frame).shape[1]


def test_vectors_are_those_that_the_similarities_come_from(fitted):
    vectors = fitted.transform([*TAGS, ["sailing"]])
    centres = fitted.model.centres / np.linalg.norm(fitted.model.centres, axis=1, keepdims=True)
    assert (vectors[:-1] @ centres.T).max(axis=1).mean() == pytest.approx(fitted.score(TAGS), 1e-3)
    assert not vectors[-1].any()


@pytest.mark.parametrize(
    "column",
    [
        list,
        pd.Series,
        lambda sets: pd.Series([np.nan if tags is None else tags for tags in sets]),
        lambda sets: pd.Series([pd.NA if tags is None else tags for tags in sets]).to_numpy(),
        lambda sets: pa.array(sets).to_pandas(),
        lambda sets: pa.array(sets).to_pandas(types_mapper=pd.ArrowDtype),
        lambda sets: pa.table({"tags": sets}),
        pl.Series,
        lambda sets: pl.DataFrame({"tags": sets}),
    ],
)
def test_a_missing_value_in_any_column_is_an_untagged_document(fitted, column):
    bread = fitted.predict_one(["bread1"])
    assert fitted.predict(column([["bread1", None], None, []])).tolist() == [bread, -1, -1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": pd.Series(["bread,yeast"])}, "Split a column"),
        ({"X": pd.DataFrame({"a": [["x"]], "b": 1})}, "one column"),
        ({"X": np.eye(3)}, "a string as a tag"),
        ({"X": TAGS, "times": [NOON]}, "differ in number"),
        ({"X": iter(TAGS), "ids": range(151)}, "differ in number"),
        ({"X": [["a"]], "ids": [None]}, "id is missing"),
        ({"X": [["a"]], "times": ["14/07/2010"]}, "ISO 8601, got '14/07/2010'. Parse"),
        ({"X": []}, "at least one"),
    ],
)
def test_bad_input_is_explained_and_leaves_the_model_as_it_was(fitted, given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted.fit(**given)
    assert fitted.predict(TAGS).tolist() == fitted.labels_.tolist()


@pytest.mark.parametrize(
    "given", [{"k": "many"}, {"k": 2.5}, {"k": 0}, {"half_life": "soon"}, {"max_tags": 0}]
)
def test_a_bad_parameter_is_explained(given):
    with pytest.raises(ValueError, match=repr(*given.values())):
        TagSetKMeans(**given)


@pytest.mark.parametrize(
    "times",
    [
        [NOON, None],
        ["2024-03-01T13:00+01:00", ""],
        [NOON.replace(tzinfo=UTC).timestamp() * 1000, np.nan],
        np.array([NOON, None], "datetime64[ns]"),
        pd.to_datetime(pd.Series([NOON, None]), utc=True).dt.tz_convert("Asia/Tokyo"),
        pl.Series([NOON, None]),
    ],
)
def test_times_of_any_kind_are_read_as_utc(times):
    (documents,) = batches(TAGS[:2], None, times, 0)
    np.testing.assert_equal(documents.times, [NOON.replace(tzinfo=UTC).timestamp(), np.nan])


@pytest.mark.parametrize("half_life", ["7d", timedelta(weeks=1)])
def test_a_half_life_in_time_halves_last_weeks_weights(half_life, tmp_path):
    times = [date(2024, 3, 1)] * 150 + [date(2024, 3, 8)] * 150
    model = TagSetKMeans(half_life=half_life).fit(TAGS * 2, times=times)
    assert sum(cluster.weight for cluster in model.clusters()) == pytest.approx(75 + 150, abs=0.1)
    model.save(tmp_path / "model")
    assert TagSetKMeans.load(tmp_path / "model").half_life == "7d"
    assert TagSetClusterer.load(tmp_path / "model").half_life == "7d"
    with pytest.warns(match="Pass times"):
        model.fit(TAGS)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_lists_make_data_frames(fitted, frame):
    assert sorted(frame(fitted.clusters())["size"]) == sorted(np.bincount(fitted.labels_))
    others = {f"bread{n}" for n in range(1, 8)}
    assert set(frame(fitted.related("bread0"))["tag"]) == others
    assert set(frame(fitted.suggest(["bread0"]))["tag"]) == others
    assert fitted.related("sailing") == []


def test_documents_with_ids_can_be_found_compared_and_edited():
    model = TagSetKMeans().fit(TAGS, ids=pd.Series(range(150), dtype=float))
    found = model.document(7)
    assert (found["id"], set(found["tags"])) == ("7", set(TAGS[7]))
    members = pl.DataFrame(model.documents(found["cluster"], limit=150))["id"].cast(int)
    assert sorted(members) == np.flatnonzero(model.labels_ == model.labels_[7]).tolist()
    assert {TOPICS[int(one["id"])] for one in model.similar(7)} == {TOPICS[7]}
    model.learn_one(["sailing"], id=7)
    assert (model.document("7")["tags"], model.document("other")) == (["sailing"], None)
    with pytest.raises(KeyError):
        model.similar("other")


@pytest.mark.parametrize("library", [pd, pl])
def test_set_output_gives_frames_after_a_clone_and_a_pickle(fitted, library):
    model = clone(TagSetKMeans().set_output(transform=library.__name__)).fit(TAGS)
    frame = pickle.loads(pickle.dumps(model)).transform(TAGS)
    assert isinstance(frame, library.DataFrame)
    assert list(frame.columns) == fitted.get_feature_names_out().tolist()
    np.testing.assert_allclose(frame.to_numpy(), fitted.transform(TAGS), atol=1e-6)


def test_vectors_in_a_frame_stay_beside_the_rest_of_their_rows():
    frame = pd.DataFrame({"tags": TAGS, "topic": TOPICS}, index=range(300, 0, -2))
    columns = ColumnTransformer([("tags", TagSetKMeans(), "tags")], remainder="passthrough")
    found = columns.set_output(transform="pandas").fit_transform(frame)
    assert found.index.equals(frame.index)
    assert found["remainder__topic"].tolist() == TOPICS


def test_a_bad_limit_or_path_is_named(fitted, tmp_path):
    with pytest.raises(ValueError, match="limit must be at least 1, got -1"):
        fitted.related("bread0", limit=-1)
    with pytest.raises(FileNotFoundError, match="none/model'"):
        fitted.save(tmp_path / "none" / "model")
