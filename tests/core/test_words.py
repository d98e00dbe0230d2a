"""The words of tagged documents, as the clusters use them."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest

from tagsim_core import TagSetKMeans
from tagsim_core.library.columns import batches
from tagsim_core.queries import documents
from tagsim_core.revisions import Reviser
from tagsim_core.scores import Agreement
from tagsim_core.words import word_hashes
from tests.support.english import with_texts

RECORDS = with_texts(600)
TAGS, IDS = [r["tags"] for r in RECORDS], [r["id"] for r in RECORDS]
WORDS, TOPICS = [r["text"].split() for r in RECORDS], [n % 3 for n in range(600)]


@pytest.fixture
def fitted():
    return TagSetKMeans(k=3).fit(TAGS, words=WORDS, ids=IDS)


def ami(clusters):
    return Agreement.of(TOPICS, clusters.tolist()).ami()


def test_words_place_documents_whose_tags_say_nothing(fitted):
    assert ami(fitted.labels_) > 0.99
    assert ami(TagSetKMeans(k=3).fit(TAGS).labels_) < 0.8
    assert fitted.predict_one(["misc"], words=["guitarword", "pianoword"]) == fitted.labels_[1]


def test_words_that_come_at_random_change_nothing():
    rng = random.Random(0)
    noise = [[f"word{rng.randrange(300)}" for _ in range(20)] for _ in TAGS]
    with_noise, without = TagSetKMeans(k=3).fit(TAGS, words=noise), TagSetKMeans(k=3).fit(TAGS)
    assert with_noise.labels_.tolist() == without.labels_.tolist()


def test_words_are_not_shown(fitted):
    shown = fitted.labels, fitted.model.tags, fitted.model.profiles, fitted.similar("d3")
    assert "word" not in str(shown)


def test_a_saved_model_goes_on_with_its_words(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    for copy in TagSetKMeans.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert np.array_equal(
            copy.transform(TAGS, words=WORDS), fitted.transform(TAGS, words=WORDS)
        )
        assert ami(copy.refit().predict(TAGS, words=WORDS)) > 0.99


def test_a_revision_places_a_document_as_its_assignment_did(fitted):
    reviser = Reviser(fitted.refit()._running.learner)
    assert reviser.remaining == len(TAGS)
    assert reviser.step(len(TAGS)) is None


@pytest.mark.parametrize("candidates", [10, 4000])
def test_similar_documents_have_similar_words(fitted, monkeypatch, candidates):
    monkeypatch.setattr(documents, "CANDIDATES", candidates)
    points = fitted.transform(TAGS, words=WORDS)
    best = np.sort(points @ points[3])[-2:-7:-1]
    assert [one["similarity"] for one in fitted.similar("d3", 5)] == pytest.approx(best, abs=1e-3)


def test_deleted_documents_leave_no_word_in_the_state(fitted):
    learner, gone = fitted._running.learner, ["guitarword" in words for words in WORDS]
    [batch] = batches(TAGS, IDS, None, 0)
    batch = batch.take(np.flatnonzero(gone))
    assert word_hashes(["guitarword"])[0] in learner.model.space.words.hashes
    fitted._running.feed(replace(batch, deleted=~batch.deleted))
    state = learner.freeze()()
    for words in state.model.space.words, state.corpus.table.words:
        assert word_hashes(["guitarword"])[0] not in words.hashes


def test_an_ignored_tag_does_not_count_as_a_word_either(fitted):
    fitted.ignore_tag("GuitarWord")
    known = fitted.refit().model.space.words.hashes
    assert np.isin(word_hashes(["guitarword", "pianoword"]), known).tolist() == [False, True]


def test_the_stored_hashes_never_change():
    assert (
        word_hashes(["bread", "#Bread", "straße", "STRASSE"]).tolist()
        == [2020643992] * 2 + [18345755] * 2
    )


def test_labels_prefer_tags_to_the_keywords_of_untagged_documents():
    tags = [[] if n % 2 else own for n, own in enumerate(TAGS)]
    model = TagSetKMeans(k=3).fit(tags, words=WORDS)
    assert "guitarword" in model.model.tags
    assert "word" not in str(model.labels)


@pytest.mark.parametrize(("tag", "word"), [("pistols", "pistol"), ("Breweries", "brewery")])
def test_an_ignored_plural_does_not_count_as_the_word_that_a_text_gives(tag, word):
    tags = [[*own, tag] if n % 3 == 0 else own for n, own in enumerate(TAGS)]
    words = [[*own, word] if n % 3 == 0 else own for n, own in enumerate(WORDS)]
    model = TagSetKMeans(k=3, stories=True).fit(tags, words=words)

    def uses():
        terms = {one.tag for story in model.stories() for one in story.tags}
        moves_points = word_hashes([word])[0] in model.model.space.words.hashes
        [document] = batches([["misc"]], None, None, 0, [[word]])
        joins_stories = len(model.model.rules.apply_to(document).words.entries) > 0
        return [word in terms, moves_points, joins_stories]

    assert uses() == [True] * 3
    model.ignore_tag(tag)
    assert uses() == [False] * 3
    model.restore_tag(tag)
    assert uses() == [True] * 3


def test_an_ignored_plural_leaves_the_tag_in_the_singular():
    model = TagSetKMeans(stories=True).fit([["video", "videos", "clip"]] * 20)
    model.ignore_tag("videos")
    assert {one.tag for one in model.stories()[0].tags} == {"video", "clip"}


def test_whole_texts_in_place_of_words_are_refused_with_advice():
    model = TagSetKMeans().fit([["bread"]], words=[["loaf"]])
    for method in (model.predict, model.fit):
        with pytest.raises(TypeError, match="text_tags"):
            method([["bread"]], words=["A flat loaf"])
