import msgspec
import numpy as np

from tagsim.outputs import cluster_updates
from tagsim.story_outputs import story_updates
from tagsim_core.clustering.clusters import Change, Clusters
from tagsim_core.corpus.corpus import Corpus
from tagsim_core.learner import Learner
from tagsim_core.model import Model
from tagsim_core.options import Options
from tagsim_core.queries.stories import StoryList
from tagsim_core.queries.summary import Cluster, summarise
from tests.support.documents import batch_of


def cluster(id, size=1):
    return Cluster(id, f"label{id}", size, size, 1.0, [], None, False)


def model_with(successors, changes=()):
    ids = sorted(set(successors) - {-1})
    clusters = Clusters(
        ids=np.array(ids),
        labels=[f"label{id}" for id in ids],
        profiles=[[] for _ in ids],
        successors=np.array(successors),
        changes=list(changes),
    )
    return Model(clusters=clusters)


def test_each_change_is_one_update_and_births_come_first():
    model = model_with([0, 1, 4, -1, 4, 5], [Change("created", 4), Change("split", 5, 1)])
    after = [cluster(0), cluster(1, size=9), cluster(4), cluster(5)]
    updates = msgspec.to_builtins(
        cluster_updates(list(map(cluster, range(4))), after, model, 0, None)
    )
    assert [(u["event"], u["cluster"], u.get("into"), u.get("from")) for u in updates] == [
        ("created", 4, None, None),
        ("split", 5, None, 1),
        ("merged", 2, 4, None),
        ("retired", 3, None, None),
        ("updated", 1, None, None),
    ]
    assert updates[3]["label"] == "label3"


def test_a_merged_clusters_documents_count_for_its_successor():
    corpus = Corpus(Options(half_life=None))
    counted = corpus.add(batch_of([(n, ["tag"]) for n in range(1000)]).documents)
    corpus.record(counted.rows, np.repeat([0, 1, 3, -1, 2], [500, 200, 100, 100, 100]))
    merged, other = summarise(model_with([0, 0, 2, -1]), Learner(corpus.options, corpus), {})
    assert (merged.cluster, merged.size, other.cluster, other.size) == (0, 700, 2, 100)


def test_a_new_merge_is_told_although_a_recovery_has_not_repeated_an_earlier_one():
    def merged(*ids):
        return StoryList(merged=np.array(ids), into=np.full(len(ids), 99), merges=len(ids))

    updates = story_updates(merged(2, 3, 4), merged(1, 2, 4, 5), 0)
    assert [(update.event, update.story, update.into) for update in updates] == [("merged", 5, 99)]
