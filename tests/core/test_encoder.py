"""Tags that lean on a real pretrained encoder."""

import pickle

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from sklearn.base import clone

from tagsim_core import TagSetKMeans
from tagsim_core.encoder import loading
from tagsim_core.encoder import tag_cache as caching
from tagsim_core.encoder.loading import MODEL, TOKENIZER, EncoderError, load_encoder
from tagsim_core.encoder.tag_cache import TagCache, tag_cache
from tagsim_core.river_clusterer import TagSetClusterer
from tagsim_core.scores import Agreement
from tagsim_core.tagsets import TagSets
from tests.support.english import TOPICS, UNSEEN, english

TAGS = [record["tags"] for record in english(150)]
NEW = [[tag] for tag in UNSEEN]


@pytest.fixture
def fitted(minilm, encoded):
    return TagSetKMeans(k=3, encoder=minilm).fit(TAGS, ids=range(len(TAGS)))


def test_a_tag_that_was_never_seen_is_placed(fitted):
    expected = fitted.labels_[:3].tolist()
    assert fitted.predict(NEW).tolist() == list(map(fitted.predict_one, NEW)) == expected
    assert fitted.model.predict(TagSets.of(NEW)).clusters.tolist() == expected
    assert fitted.transform(NEW).any(axis=1).all()
    assert TagSetKMeans(k=3).fit(TAGS).predict(NEW).tolist() == [-1] * 3


def test_it_is_learned_and_found_where_it_was_predicted(fitted):
    expected, point = fitted.labels_[:3].tolist(), fitted.transform(NEW)[1]
    assert fitted.partial_fit(NEW, ids=UNSEEN).labels_.tolist() == expected
    [nearest] = fitted.similar("saxophone", 1)
    cosine = fitted.transform([nearest["tags"]])[0] @ point
    assert (nearest["cluster"], nearest["similarity"]) == (expected[1], pytest.approx(cosine, 1e-3))
    assert fitted.refit().predict(NEW).tolist() == expected


def test_tags_that_never_meet_are_clustered_by_their_meaning(minilm):
    alone = [[tag] for tags in TOPICS.values() for tag in tags.split()]
    found = TagSetKMeans(k=3, encoder=minilm).fit_predict(alone)
    assert Agreement.of(np.repeat([0, 1, 2], 8).tolist(), found.tolist()).purity() > 0.9


def test_counts_outweigh_the_encoder(minilm):
    bands = [["bread", "guitar"], ["guitar", "bread", "rocket"], ["yeast", "oven"]] * 100
    model = TagSetKMeans(k=2, encoder=minilm).fit(bands)
    assert model.predict_one(["bread"]) == model.predict_one(["guitar"]) != model.labels_[2]


def test_each_tag_is_encoded_once_even_across_a_restart(fitted, encoded, tmp_path):
    fitted.partial_fit([["Guitar", "#banjo"], ["banjo"]]).refit().save(tmp_path / "model")
    tag_cache.cache_clear()
    loaded = TagSetKMeans.load(tmp_path / "model").refit()
    assert sorted(text for text, _ in encoded) == sorted([*set().union(*TAGS), "banjo"])
    assert loaded.get_params() == fitted.get_params()
    assert pickle.loads(pickle.dumps(loaded)).predict(NEW).tolist() == fitted.predict(NEW).tolist()


def test_a_tag_that_was_never_seen_gets_suggestions(fitted):
    for tag, topic in zip(UNSEEN, TOPICS.values(), strict=True):
        suggested = {one.tag for one in fitted.suggest([tag], limit=3)}
        assert len(suggested) == 3 and suggested <= set(topic.split())
    assert fitted.suggest(["🜁🜂"]) == []


def test_a_name_in_a_file_downloads_nothing(fitted, tmp_path, monkeypatch):
    fitted.save(path := tmp_path / "model")
    asked = []

    def download(name, file, local_files_only):
        asked.append(local_files_only)
        raise OSError

    monkeypatch.setattr(loading, "_loaded", {})
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    loaded, river = TagSetKMeans.load(path), TagSetClusterer.load(path)
    assert river.predict_one({"bread": 1}) == fitted.labels_[0]
    assert river.encoder == loaded.encoder == fitted.encoder
    for use in [loaded.refit, river.clone, lambda: clone(loaded), lambda: loaded.fit(TAGS)]:
        with pytest.raises(EncoderError, match="not on this machine"):
            use()
    assert set(asked) == {True}


def test_a_model_goes_on_learning_with_an_encoder_that_has_moved(minilm, tmp_path, monkeypatch):
    (tmp_path / "old/onnx").mkdir(parents=True)
    for file in (TOKENIZER, MODEL):
        (tmp_path / "old" / file).symlink_to(try_to_load_from_cache(minilm, file))
    TagSetKMeans(k=3, encoder=tmp_path / "old").fit(TAGS).save(tmp_path / "model")
    (tmp_path / "old").rename(tmp_path / "new")
    monkeypatch.setattr(loading, "_loaded", {})
    with pytest.raises(EncoderError, match=r"no folder .*old\. Pass --encoder FOLDER"):
        TagSetKMeans.load(tmp_path / "model").refit()
    load_encoder(tmp_path / "new")
    tag_cache.cache_clear()
    loaded = TagSetKMeans.load(tmp_path / "model").refit().refit()
    assert loaded.predict(NEW).tolist() == loaded.predict(TAGS[:3]).tolist()


def test_a_tag_that_it_cannot_read_is_not_placed(fitted):
    assert fitted.predict([["🜁🜂"], ["\ud800"], ["--"], [""]]).tolist() == [-1] * 4


def test_the_cache_drops_the_tags_that_were_not_used(monkeypatch):
    monkeypatch.setattr(caching, "MAX_TAGS", 7)
    cache = TagCache("")
    cache.put(list("abcdefg"), np.ones((7, 2), np.int8))
    cache.vectors(["a"], 2)
    cache.put(["h"], np.ones((1, 2), np.int8))
    assert cache.missing(list("abcdefgh")) == ["b", "c"]


def test_a_folder_is_the_same_encoder(minilm, tmp_path):
    with pytest.raises(EncoderError, match="needs tokenizer"):
        load_encoder(tmp_path)
    (tmp_path / TOKENIZER).symlink_to(try_to_load_from_cache(minilm, TOKENIZER))
    (tmp_path / "model.onnx").write_text("no model")
    with pytest.raises(EncoderError, match="is no sentence encoder"):
        load_encoder(tmp_path)
    (tmp_path / "onnx").mkdir()
    (tmp_path / MODEL).symlink_to(try_to_load_from_cache(minilm, MODEL))
    assert load_encoder(tmp_path).digest == load_encoder(minilm).digest
    with pytest.raises(EncoderError, match="is a file"):
        load_encoder(tmp_path / "model.onnx")
    with pytest.raises(ValueError, match="no folder"):
        TagSetKMeans(encoder=tmp_path / "absent")
