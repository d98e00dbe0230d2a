"""The remembered documents, against what a plain scan of them gives."""

from dataclasses import replace

import numpy as np
import pytest

from tagsim_core.arrays import boundaries
from tagsim_core.documents import keys_of
from tagsim_core.kernels.geometry import unit
from tagsim_core.kernels.sketches import AGREEMENT, SKETCH_WIDTH, RoughCosines, Sketches
from tagsim_core.learner import Learner
from tagsim_core.queries.documents import Catalogue
from tagsim_core.revisions import Reviser
from tagsim_core.texts import Texts
from tests.support.documents import batch_of
from tests.support.topics import Stream, planted


def fed(tag_sets, stream=None, first=0, **options):
    stream = stream or Stream(**options)
    for start in range(0, len(tag_sets), 500):
        batch = batch_of(list(enumerate(tag_sets[start : start + 500], first + start)))
        list(stream.driver.feed(batch.documents))
    return stream


def revised(learner):
    """Each document that a full pass moves, and where to."""
    reviser, moved = Reviser(learner), {}
    while reviser.remaining:
        if found := reviser.step(700):
            assert not moved.keys() & set(found.ids)
            moved |= zip(found.ids, found.found.clusters.tolist(), strict=True)
    return moved


def every(page_after):
    documents, after = [], None
    while True:
        page = page_after(after)
        documents += page["documents"]
        if not (after := page["next"]):
            return documents


def homes(learner):
    return {d["id"]: d["cluster"] for d in Catalogue.of(learner).newest(10**6, None)["documents"]}


@pytest.fixture(scope="module")
def steady():
    return fed(planted(6, 12_000)[0], k=6, stories=True).learner


@pytest.fixture
def in_turn():
    """Six topics, one after another, so that the first models are wrong about the first ones."""
    tag_sets, labels = planted(6, 4200, noise=0.02)
    tag_sets = [tag_sets[index] for index in np.argsort(labels, kind="stable")]
    stream = fed(tag_sets, k=6, half_life=None)
    stream.finish()
    return stream, tag_sets


@pytest.mark.parametrize("order", ["newest", "typical"])
def test_pages_hold_each_member_once_and_in_order(steady, order):
    catalogue, known = Catalogue.of(steady), homes(steady)
    for cluster in steady.model.ids.tolist()[:2]:
        members = every(lambda after, c=cluster: catalogue.of_cluster(c, order, 301, after))
        ids = [member["id"] for member in members]
        assert sorted(ids) == sorted(id for id in known if known[id] == cluster)
        ranks = [int(m["id"]) if order == "newest" else m["similarity"] for m in members]
        assert ranks == sorted(ranks, reverse=True) and ranks[0] > ranks[-1]


def test_a_story_s_members_are_those_that_name_it(steady):
    catalogue = Catalogue.of(steady)
    documents = every(lambda after: catalogue.newest(5000, after))
    story = documents[0]["story"]
    members = every(lambda after: catalogue.of_story(story, "typical", 50, after))
    assert {m["id"] for m in members} == {d["id"] for d in documents if d["story"] == story}


def test_similar_documents_are_those_of_an_exact_search(steady):
    catalogue, table = Catalogue.of(steady), steady.corpus.table
    points = unit(steady.placement().points(table, np.arange(len(table))))
    for row in range(0, 12_000, 1500):
        exact = np.sort(np.delete(points @ points[row], row))[::-1][:10]
        found = catalogue.similar(str(row), 10)
        assert str(row) not in [one["id"] for one in found]
        assert [one["similarity"] for one in found] == pytest.approx(exact, abs=2e-4)


def test_packed_sums_give_the_cosines_of_plain_ones():
    rng = np.random.default_rng(0)
    bounds = boundaries(rng.integers(0, 9, 3000) * (np.arange(3000) % 7 > 0))
    tags, numbers = rng.integers(-1, 60, bounds[-1], np.int32), np.append(rng.permutation(60), -1)
    weights = rng.uniform(1, 3, 60).astype(np.float32)
    vectors = unit(rng.normal(size=(60, SKETCH_WIDTH)).astype(np.float32)) * weights[:, None]
    sketches = Sketches.of(vectors, numbers.astype(np.int32), tags, bounds)
    held = [numbers[own[own >= 0]] for own in np.split(tags, bounds[1:-1])]
    sums = np.array([vectors[own].sum(axis=0) for own in held])
    assert sketches.cosines(np.arange(3000)) == pytest.approx(unit(sums)[:, 0].clip(0), abs=0.02)
    apart, aligned = np.array([(weights[own] @ weights[own], weights[own].sum()) for own in held]).T
    plain = sums[:, 0] / np.sqrt(AGREEMENT * aligned**2 + (1 - AGREEMENT) * apart + 1e-9)
    rough = RoughCosines.of(sketches, vectors[:, 0], weights)
    assert (found := rough.at(np.arange(3000))) == pytest.approx(plain, abs=0.02)
    assert np.array_equal(rough.reaching(0.2), np.flatnonzero(found >= 0.2))


def test_a_catalogue_and_a_frozen_state_outlast_evictions_deletions_and_compactions():
    def arrive(start, stop):
        for first in range(start, stop, 50):
            batch = batch_of([(n, ["a", f"own{n}"]) for n in range(first, first + 50)])
            list(stream.driver.feed(batch.documents))

    stream = Stream(max_documents=400, max_tags=150)
    arrive(0, 100)
    catalogue, frozen = Catalogue.of(stream.learner), stream.learner.freeze()
    listed = catalogue.newest(1000, None)
    arrive(100, 300)
    assert [d["tags"] for d in catalogue.newest(1000, None)["documents"]] == [
        ["a", f"own{n}"] for n in range(99, -1, -1)
    ]
    list(stream.driver.feed(batch_of([(7, None)]).documents))
    arrive(300, 700)
    assert stream.learner.corpus.compactions
    assert Catalogue.of(Learner.restored(frozen())).newest(1000, None) == listed


def test_a_cursor_outlasts_arrivals_and_deletions():
    stream = fed(planted(2, 60)[0])
    first = Catalogue.of(stream.learner).newest(20, None)
    fed(planted(2, 30)[0], stream, first=60)
    list(stream.driver.feed(batch_of([(40, None), (39, None)]).documents))
    second = Catalogue.of(stream.learner).newest(20, first["next"])
    assert [int(one["id"]) for one in second["documents"]] == list(range(38, 18, -1))


def test_ids_and_fields_past_the_cap_are_forgotten():
    stream = Stream(max_documents=100)
    for start in range(0, 600, 50):
        documents = batch_of([(n, ["a", "b"]) for n in range(start, start + 50)]).documents
        fields = Texts.of([f'{{"title":"t{n}"}}' for n in range(start, start + 50)])
        list(stream.driver.feed(replace(documents, fields=fields)))
    catalogue = Catalogue.of(Learner.restored(stream.learner.freeze()()))
    listed = catalogue.newest(1000, None)["documents"]
    assert [(d["id"], d["title"]) for d in listed] == [
        (str(n), f"t{n}") for n in range(599, 499, -1)
    ]
    assert catalogue.document("499") is None


def test_revisions_bring_documents_and_sizes_to_the_last_model(in_turn):
    stream, tag_sets = in_turn
    afresh, before = stream.predict(tag_sets), homes(stream.learner)

    def agreement(found):
        return np.mean([found[str(n)] == cluster for n, cluster in enumerate(afresh)])

    moved = revised(stream.learner)
    assert homes(stream.learner) == before | moved
    assert agreement(before) < 0.9 and agreement(before | moved) > 0.97
    table, successors = stream.learner.corpus.table, stream.model.successors
    sizes = np.bincount(table.clusters[: len(table)] + 1, minlength=len(successors) + 1)[1:]
    assert np.array_equal(
        np.trim_zeros(stream.learner.corpus.sizes, "b"), np.trim_zeros(sizes, "b")
    )
    assert not revised(stream.learner)


def test_a_steady_stream_is_seldom_revised_and_no_document_goes_back():
    stream, paths = Stream(k=8), {}
    for round in range(8):
        fed(planted(8, 1000, noise=0.5, seed=round)[0], stream, 1000 * round).refit()
        before = homes(stream.learner)
        for id, cluster in revised(stream.learner).items():
            paths.setdefault(id, [before[id]]).append(cluster)
    assert sum(len(path) - 1 for path in paths.values()) < 0.05 * 8000
    assert all(len(set(path)) == len(path) for path in paths.values())


def test_a_journalled_move_does_not_undo_a_later_edit_or_deletion(in_turn):
    learner = in_turn[0].learner
    copy = Learner.restored(learner.freeze()())
    found = Reviser(learner).step(10_000)
    edited, deleted, *others = found.ids
    changes = batch_of([(edited, ["new"]), (deleted, None)]).documents
    copy.replay(changes, np.array([-1, -1]), model=found.moves.model)
    found.moves.apply(copy.corpus)
    assert homes(copy) == {
        id: None if id == edited else cluster
        for id, cluster in homes(learner).items()
        if id != deleted
    }
    assert copy.corpus.table.models[copy.corpus.table.find(keys_of(others))].min() > 1
