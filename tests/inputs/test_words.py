"""The words of documents' texts."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagsim.inputs.decoder import Decoder
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import encode_records
from tagsim.inputs.validation.tags import listed
from tagsim.text import keyword_sets
from tagsim.text.keyword_sets import KeywordSets
from tagsim.text.keywords import text_tags

PIECES = [
    *" \n-#,",
    "Breads",
    "baked",
    "the",
    "C++",
    "<b>",
    "&amp;",
    "http://a.b/c",
    "西南财经大学",
]
KEYWORDS = KeywordSets("en")

RECORDS = [
    {"id": "tagged", "tags": ["news"], "text": "Floods and spam in the harbour"},
    {"id": "refused", "text": 17},
    {"id": "untagged", "text": "Bridges"},
    {"id": "odd", "tags": ["news"], "text": 17},
    {"id": "gone", "deleted": True, "text": "Secrets"},
]


def decode(records, **options):
    values = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in records]
    return Decoder(InputOptions(**options)).decode(values, [], str)


@pytest.mark.parametrize("receiver", [None, {}, {"source": "bluesky"}, {"text_field": "body"}])
def test_words_are_read_renamed_and_sent_on(receiver):
    batch = decode(RECORDS, text_field="text", ignored_tags="spam", aliases="harbour=port")
    if receiver is not None:
        batch = decode(encode_records(batch), **receiver)
    assert batch.ids == ["tagged", "untagged", "odd", "gone"]
    assert listed(batch.documents.tags) == [("news",), ("bridge",), ("news",), ()]
    assert listed(batch.documents.words) == [("flood", "port"), (), (), ()]


def test_an_ignored_plural_is_left_out_of_the_words():
    batch = decode(RECORDS[:1], text_field="text", ignored_tags="floods")
    assert listed(batch.documents.words) == [("spam", "harbour")]


@settings(deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)))
def test_the_keywords_of_many_texts_are_those_of_each(texts):
    assert listed(KEYWORDS.of(texts)) == [tuple(text_tags(text)) for text in texts]


def test_the_cache_of_pieces_stays_small(monkeypatch):
    monkeypatch.setattr(keyword_sets, "MAX_BYTES", 1000)
    keywords = KeywordSets("en")
    for number in range(300):
        assert keywords.of([f"breads bread{number}"])[0] == ["bread", f"bread{number}"]
    assert keywords._pieces.size < 1100


def test_debeziums_placeholder_gives_no_words():
    row = {"id": 1, "tags": ["news"], "body": "__debezium_unavailable_value"}
    event = {"op": "u", "after": row}
    batch = decode([event], source="debezium", id_field="id", tags_field="tags", text_field="body")
    assert (listed(batch.documents.tags), batch.documents.words) == ([("news",)], None)


def test_entities_are_read_however_long():
    assert text_tags(f"caf&eacute; &amp; &#{'1' * 5000}; bread") == ["café", "bread"]


@pytest.mark.parametrize("name", ["text", "body", "tags", "schema"])
def test_texts_are_read_alike_as_flat_records_and_whole(name):
    odd = [{"id": "list", "text": ["Rye", "Breads"]}, {"id": "none", "tags": "a,b", "text": None}]
    values = [json.dumps(one).replace('"text"', f'"{name}"').encode() for one in RECORDS + odd]
    decoder = Decoder(InputOptions(text_field=name))
    assert bool(decoder.mapping.flat) == (name != "schema")
    first, decoder.mapping.flat = decoder.decode(values, [], str), None
    second = decoder.decode(values, [], str)
    assert (encode_records(second), second.rejections) == (encode_records(first), first.rejections)
