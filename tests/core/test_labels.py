"""Labels describe the documents that a cluster gets, and an id keeps its meaning."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array

from tagsim_core.clustering.clusters import Change, Clusters
from tagsim_core.clustering.descriptions import describe
from tagsim_core.clustering.labels import label, label_tags
from tagsim_core.clustering.naming import named
from tagsim_core.options import HalfLife
from tagsim_core.tuning import Labelling
from tests.support.topics import Stream, planted

NONE = Clusters()


def refitted(*groups, previous=NONE, kept=(), keywords=(), **fields):
    """Clusters with these members, each given as counts of tag sets."""
    sets = [(row, tags.split()) for row, g in enumerate(groups) for tags in Counter(g).elements()]
    tags = sorted({tag for _, some in sets for tag in some})
    matrix = csr_array(np.array([[tag in some for tag in tags] for _, some in sets], np.float32))
    rows, count = np.array([row for row, _ in sets]), len(groups)
    ids = np.arange(count, dtype=np.int32)
    fitted = Clusters(
        ids=ids,
        centres=np.eye(count, dtype=np.float32),
        masses=np.bincount(rows, minlength=count).astype(float),
        labels=[""] * count,
        profiles=[[]] * count,
        successors=ids,
    )
    descriptions = describe(
        matrix, np.ones(len(sets)), rows, count, tags, np.isin(tags, keywords), Labelling()
    )
    return named(replace(fitted, **fields), previous, descriptions, kept)


def first_three(profile):
    return [tag for tag, _ in profile[:3]]


OTHER = {"guitar amp": 100}


def test_a_label_covers_the_members_rather_than_repeat_itself():
    members = {"bread loaf crust": 50, "cake": 30, "pie": 25}
    assert refitted(members, OTHER).labels[0] == "bread, cake, pie"


def test_a_label_prefers_tags_to_commoner_keywords():
    members = {"knead": 50, "bread": 30, "cake": 25, "pie": 20}
    assert refitted(members, OTHER).labels[0] == "knead, bread, cake"
    assert refitted(members, OTHER, keywords=["knead"]).labels[0] == "bread, cake, pie"


def test_a_stop_word_names_a_cluster_only_if_nothing_else_does():
    members = {"of": 200, "The design": 30, "untagged": 40, "OR": 20}
    clusters = refitted(members, OTHER)
    assert clusters.labels[0] == "design, OR"
    assert refitted(members, OTHER, previous=clusters).changes == []
    assert first_three(refitted(members | {"art": 2}, OTHER).profiles[0]) == ["design", "OR", "art"]
    assert refitted({"of": 9}, OTHER).labels[0] == "of"
    assert label([("of", 0.9), ("design", 0.05), ("and", 0.05)], Labelling()) == "design"


def test_a_stop_word_is_no_subject_that_keeps_an_id():
    first = refitted({"of": 9}, OTHER)
    clusters = refitted({"of": 50, "design": 10}, OTHER, previous=first)
    assert (clusters.ids[-1], clusters.labels[-1]) == (2, "design")


def test_a_label_prefers_tags_that_its_neighbours_lack():
    members = {"food bread": 40, "food cake": 30, "food pie": 20}
    assert refitted(members, {"food soup": 90}, OTHER).labels[0] == "bread, cake, pie"


def test_a_rare_tag_is_not_among_the_first_however_distinctive():
    common = " ".join(f"common{n}" for n in range(15))
    clusters = refitted({common: 200, f"{common} rare": 5}, {f"{common} amp": 200})
    assert "rare" not in first_three(clusters.profiles[0])


def test_no_label_has_two_spellings_of_one_thing():
    members = {"sqlite-utils": 40, "sqliteutils": 35, "network": 30, "networks": 25, "git": 20}
    clusters = refitted(members, OTHER)
    assert clusters.labels[0] == "sqlite-utils, network, git"
    assert first_three(clusters.profiles[0]) == ["sqlite-utils", "network", "git"]
    profile = [("networks", 0.4), ("network", 0.3), ("graph", 0.2)]
    assert label(profile, Labelling()) == "networks, graph"


def test_clusters_with_the_same_tags_get_different_labels():
    alike = {"a": 30, "b": 25, "c": 20, "d": 5}
    assert refitted(alike, alike).labels == ["a, b, c", "a, b, c, d"]
    assert refitted({"a": 5}, {"a": 5}).labels == ["a", "a (2)"]


@pytest.mark.parametrize("name", ["a, b, c", "a, b, c (2)"])
def test_a_label_is_read_back_though_a_tag_has_a_comma(name):
    assert label_tags(name, [("a, b", 0.5), ("c", 0.3), ("d", 0.2)]) == ["a, b", "c"]


def test_a_label_changes_only_for_a_clearly_better_one():
    first = refitted({"a": 40, "b": 35, "c": 30, "d": 25}, OTHER)
    reordered = {"a": 30, "b": 35, "c": 30, "d": 40}
    assert refitted(reordered, OTHER).labels[0].startswith("d, b")
    assert refitted(reordered, OTHER, previous=first).labels[0] == "a, b, c"
    overtaken = refitted({"a": 40, "b": 35, "c": 30, "d": 150}, OTHER, previous=first)
    assert (overtaken.labels[0], overtaken.changes) == ("d, a, b", [])


def drifted(**arguments):
    """Cluster 0 has gone from security to databases. Cluster 2 was merged into it long ago."""
    previous = refitted({"security": 50}, OTHER, successors=np.array([0, 1, 0], np.int32))
    members = {"security": 2, "databases": 50}
    fitted = {"successors": previous.successors} | arguments
    return refitted(members, OTHER, previous=previous, **fitted)


def test_another_subject_is_a_retirement_and_a_birth():
    clusters = drifted()
    assert clusters.changes == [Change("created", 3), Change("retired", 0)]
    assert (clusters.ids.tolist(), clusters.labels) == ([1, 3], ["amp, guitar", "databases"])
    assert clusters.successors.tolist() == [-1, 1, -1, 3]
    assert (clusters.masses.tolist(), clusters.centres.tolist()) == ([100, 52], [[0, 1], [1, 0]])


def test_a_kept_id_outlives_its_subject():
    clusters = drifted(kept={0})
    assert (clusters.changes, clusters.labels[0]) == ([], "databases")


def test_the_first_tags_are_among_the_commonest_of_the_documents_that_a_cluster_gets():
    tag_sets, stream = planted(12, 6000, noise=0.4, words=60)[0], Stream()
    stream.feed(tag_sets)
    model, members = stream.finish(), defaultdict(Counter)
    for tags, cluster in zip(tag_sets, stream.predict(tag_sets), strict=True):
        members[cluster].update(tags)
    for id, profile in zip(model.ids, model.profiles, strict=True):
        assert set(first_three(profile)) <= dict(members[id].most_common(15)).keys()
        assert all(a >= b for (_, a), (_, b) in pairwise(profile))
    assert len(set(model.labels)) == len(model.labels) >= 12


def sliding(count, step, seed=0):
    """A topic whose tags are replaced one by one."""
    random = np.random.default_rng(seed)
    return [[f"s{n // step + d}" for d in random.choice(5, 3, replace=False)] for n in range(count)]


def lives(models):
    """By id: the first three tags that it has had under each model."""
    found = defaultdict(list)
    for model in models:
        for id, profile in zip(model.ids.tolist(), model.profiles, strict=True):
            found[id].append(set(first_three(profile)))
    return found


@pytest.mark.parametrize("k", [None, 3])
def test_an_id_does_not_follow_a_topic_that_slowly_becomes_another(k):
    stream = Stream(k=k, half_life=HalfLife(300))
    stream.feed(list(chain(*zip(planted(2, 2000)[0], sliding(2000, 100), strict=True))))
    found = lives(stream.models)
    assert all(life[0] & later for life in found.values() for later in life)
    lasting = [life[0] for life in found.values() if len(life) == len(stream.models)]
    assert {tag[0] for tags in lasting for tag in tags} == {"t"}
    assert "retired" in {change.event for change in stream.changes}


def test_a_young_cluster_does_not_follow_one_either():
    stream = Stream()
    stream.feed(planted(3, 8000)[0])
    first = stream.refit()
    models, ids = [], []
    tag_sets = [["breaking", "meteor", "russia"]] * 6 + [["breaking", "meteor", "waco"]] * 3
    tag_sets += [["waco", "texas"]] * 150
    for start in range(0, len(tag_sets), 6):
        ids += stream.feed(tag_sets[start : start + 6]).tolist()
        models.append(stream.model)
    assert stream.model.number == first.number
    labels = dict(zip(stream.model.ids.tolist(), stream.model.labels, strict=True))
    assert "breaking" in labels[ids[0]]
    assert ids.count(ids[0]) < 50
    assert labels[ids[-1]] == "waco, texas"
    assert all(life[0] & later for life in lives(models).values() for later in life)


def test_a_tag_on_every_document_ends_no_id():
    members = {f"fyp tag{n}": 5 for n in range(20)}, {"fyp guitar": 100}
    first = refitted(*members)
    assert "fyp" not in str(first.labels)
    assert refitted(*members, previous=first).changes == []


@pytest.mark.parametrize(("first_tag", "ended"), [("moved", False), ("quiet", True)])
def test_on_a_steady_stream_an_id_ends_only_if_its_first_tags_have_gone_quiet(first_tag, ended):
    stream = Stream(k=2)
    stream.feed([["bread", "yeast", "quiet"]] * 100 + [["bread", "yeast"], ["amp", "moved"]] * 4000)
    id, clusters = stream.predict([["bread"]])[0], stream.model.clusters
    clusters = replace(clusters, origins=clusters.origins | {id: [first_tag]})
    stream.learner.adopt(replace(stream.model, clusters=clusters))
    assert (stream.refit().successors[id] < 0) == ended
