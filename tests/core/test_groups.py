import numpy as np
import pytest

from tagsim_core.clustering.clusters import Clusters
from tagsim_core.model import Model
from tagsim_core.queries.groups import grouped
from tagsim_core.queries.summary import Cluster, WeightedTag, summarise
from tests.support.topics import Stream


def groups_of(stream):
    return grouped(stream.model, summarise(stream.model, stream.learner, {}))


def test_clusters_that_share_a_field_are_one_group_and_an_unrelated_one_stands_alone():
    random, stream = np.random.default_rng(0), Stream(k=13)
    tag_sets = [
        [f"{field}-{topic}-{n}" for n in random.choice(6, 2, replace=False)]
        + [f"{field}{topic % 2}", field]
        for _ in range(150)
        for field in ("food", "music", "code")
        for topic in range(4)
    ]
    stream.feed([*tag_sets, *[["tax", "form"]] * 100])
    stream.finish()
    stream.learner.reassign()
    groups = groups_of(stream)
    assert [(len(group.clusters), group.size) for group in groups] == [(4, 600)] * 3 + [(1, 100)]
    for group in groups[:3]:
        assert len({name[:4] for name in [group.label, *(c.label for c in group.clusters)]}) == 1
    assert groups[3].label == groups[3].clusters[0].label


@pytest.mark.parametrize("tag_sets", [[], [["a"]], [["a", "b"], ["c", "d"]]])
def test_few_clusters_are_each_a_group(tag_sets):
    stream = Stream()
    stream.feed(tag_sets)
    assert [len(group.clusters) for group in groups_of(stream)] == [1] * len(tag_sets)


def test_a_group_has_one_spelling_of_each_thing():
    model = Model(clusters=Clusters(ids=np.arange(2), centres=np.ones((2, 1), np.float32)))
    tags = [
        [WeightedTag(a, 0.6), WeightedTag(b, 0.4)] for a, b in [("cat", "pet"), ("cats", "vet")]
    ]
    clusters = [Cluster(id, "", 9, 9, 1, tags[id], None, False) for id in range(2)]
    assert [group.label for group in grouped(model, clusters)] == ["cat, vet, pet"]
