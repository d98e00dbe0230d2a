"""Which clusters are found."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

from tagsim_core.clustering.fixed_k import fit_fixed
from tagsim_core.clustering.kmeans import WeightedPoints
from tagsim_core.clustering.stability import held_centres
from tagsim_core.kernels.geometry import nearest
from tagsim_core.tagsets import TagSets
from tagsim_core.tuning import KMeans, Stability
from tests.support.topics import Stream, planted

KITCHEN_AND_STAGE = [
    ["bread", "yeast"],
    ["guitar", "amp"],
    ["bread", "dough", "flour"],
    ["guitar", "chords"],
    ["yeast", "dough"],
    ["amp", "pedal"],
    ["bread", "oven"],
    ["guitar", "pedal", "amp"],
    ["flour", "bread"],
    ["chords", "scales"],
]


@pytest.mark.parametrize("topics", [1, 5, 20, 80])
def test_auto_finds_planted_topics_without_flapping(topics):
    tag_sets, labels = planted(topics, 8000)
    stream = Stream()
    stream.feed(tag_sets)
    assert len(stream.model.ids) == pytest.approx(topics, rel=0.1)
    assert len(stream.model.successors) <= 1.1 * topics + 1
    assert ami(labels, stream.predict(tag_sets)) > 0.9


@pytest.mark.parametrize("more_copies", [0, 5000])
def test_copies_of_one_record_do_not_coarsen_the_rest(more_copies):
    lines = (Path(__file__).parent / "cases/duplicates.jsonl").read_text().splitlines()
    stream = Stream()
    stream.feed([json.loads(line)["tags"] for line in lines + lines[:1] * more_copies])
    assert len(stream.finish().ids) == 17


@pytest.mark.parametrize("topics", [1, 3])
def test_a_topic_with_a_large_vocabulary_stays_whole(topics):
    stream = Stream()
    stream.feed(planted(topics, 6000, words=3000)[0])
    assert len(stream.model.ids) == len(stream.finish().ids) == topics


def test_many_topics_are_told_apart_although_they_share_tags():
    tag_sets, labels = planted(150, 9000, noise=0, words=8)
    kin = [[*tags, f"kind{label // 3}"] for tags, label in zip(tag_sets, labels, strict=True)]
    stream = Stream()
    stream.feed(kin)
    assert len(stream.finish().ids) == pytest.approx(150, rel=0.1)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("smoothing", ["implicit", "paper"])
def test_every_smoothing_and_metric_finds_planted_topics(smoothing, metric):
    tag_sets, labels = planted(6, 2500)
    stream = Stream(k=6, smoothing=smoothing, metric=metric)
    assert ami(labels, stream.feed(tag_sets)) > 0.85
    assert len(stream.model.ids) == 6


def test_only_euclidean_distance_tells_long_sets_from_short():
    tag_sets = [list("abcdefgh"), *[[tag] for tag in "abcdefgh"]] * 20
    for metric in ("cosine", "euclidean"):
        stream = Stream(k=2, metric=metric, smoothing="paper")
        clusters = stream.feed(tag_sets)
        assert (clusters[0] not in clusters[1:9]) == (metric == "euclidean")


@pytest.mark.parametrize("k", [None, 8])
def test_input_sorted_by_topic_ends_as_well_as_shuffled(k):
    tag_sets, labels = planted(8, 12_000)
    stream = Stream(k=k)
    stream.feed([tag_sets[index] for index in np.argsort(labels, kind="stable")])
    # The general tags may make a cluster of their own.
    assert len(stream.model.ids) in (8, k or 9)
    assert ami(labels, stream.predict(tag_sets)) > 0.9


@pytest.mark.parametrize("start", [[0, 1, 2, 2, 3, 3], [0, 0, 0, 0, 3, 3]], ids=["twins", "dead"])
def test_a_bad_start_is_repaired_without_a_fresh_one(start):
    truth = np.repeat([0, 0, 1, 2, 3, 3], 50)
    random = np.random.default_rng(0)
    points = np.eye(4)[truth] + random.normal(0, 0.02, (300, 4))
    cloud = WeightedPoints.of(points.astype(np.float32), np.ones(300), "cosine")
    assert ami(
        truth, fit_fixed(cloud, np.repeat(start, 50), 4, KMeans.routine, KMeans(), random)
    ) == pytest.approx(1)


def test_holding_a_border_makes_no_centre_longer_than_its_points():
    angles = np.linspace(0, 1, 400, dtype=np.float32)
    cloud = WeightedPoints.of(np.stack([np.cos(angles), np.sin(angles)], 1), np.ones(400), "cosine")
    homes = (angles > 0.8).astype(int)
    centres = held_centres(cloud, cloud.centres((angles > 0.5).astype(int)), homes, Stability())
    assert np.mean(nearest(cloud.points, centres, "cosine")[0] == homes) > 0.9
    assert np.linalg.norm(centres, axis=1).max() < 1.001


@pytest.mark.parametrize("k", [None, 2])
def test_ten_documents_give_sensible_clusters(k):
    clusters = Stream(k=k).feed(KITCHEN_AND_STAGE)
    assert sorted([clusters[0], clusters[1]]) == [0, 1]
    assert clusters.tolist() == clusters[:2].tolist() * 5


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("smoothing", ["implicit", "paper"])
@pytest.mark.parametrize("k", [None, 10])
@pytest.mark.parametrize(
    ("tag_sets", "clusters"),
    [
        ([], 0),
        ([[], []], 0),
        ([["a"]], 1),
        ([["a", "b"], ["c"], ["d", "e"]], 3),
        ([["a", "b"]] * 200, 1),
        ([["a", "b"]] * 190 + [["c", "d"]] * 10, 2),
    ],
    ids=["none", "untagged", "one", "three", "alike", "nearly-alike"],
)
def test_there_are_no_more_clusters_than_the_data_holds(tag_sets, clusters, k, smoothing, metric):
    stream = Stream(k=k, smoothing=smoothing, metric=metric)
    emitted = stream.feed(tag_sets)
    assert len(emitted) == len(tag_sets)
    assert len(set(emitted) - {-1}) == len(stream.finish().ids) == clusters


def test_unrelated_singles_in_a_long_stream_get_no_cluster():
    tag_sets, _ = planted(3, 3000)
    singles = [["zebra", "stripes"], ["opera"], ["tax", "form", "deadline"]]
    for position, single in zip([3, 1500, 2990], singles, strict=True):
        tag_sets[position] = single
    stream = Stream()
    stream.feed(tag_sets)
    assert len(stream.finish().successors) == 3
    assert stream.predict(singles).tolist() == [-1, -1, -1]


@pytest.mark.parametrize("k", [None, 5])
def test_a_tag_on_nearly_every_document_makes_and_names_no_cluster(k):
    tag_sets, labels = planted(5, 3000)
    tagged = [[*tags, "fyp"] if index % 20 else tags for index, tags in enumerate(tag_sets)]
    stream = Stream(k=k)
    emitted = stream.feed([["fyp"]] * 150 + tagged)
    assert set(emitted[:150]) == {-1}
    assert ami(labels, emitted[150:]) > 0.9
    assert len(stream.model.ids) == 5
    assert all(tag != "fyp" for profile in stream.model.profiles for tag, _ in profile)


def test_labels_name_what_sets_a_cluster_apart():
    tag_sets, _ = planted(4, 2000, noise=0)
    stream = Stream(k=4)
    stream.feed([[*tags, "Howto"] if n % 3 else tags for n, tags in enumerate(tag_sets)])
    starts = [label[:-1] for label in sorted(stream.model.labels)]
    assert starts == [f"t{n}.0, t{n}.1, t{n}." for n in range(4)]


def test_similarity_tells_a_clear_fit_from_a_mixed_one_at_any_length():
    stream = Stream()
    stream.feed(planted(4, 1000, noise=0)[0])
    short, long = ["t0.0"], [f"t1.{n}" for n in range(12)]
    mixed = ["t0.1", "t1.1", "t2.1"]
    similarities = stream.learner.predict(TagSets.of([short, long, mixed])).similarities
    assert similarities == pytest.approx([1, 1, 3**-0.5], abs=0.06)
