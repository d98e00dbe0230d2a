import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagsim.search.requests import MAX_BYTES, BadRequest, TooLarge, answer_request
from tests.search.samples import JAGUAR, JAGUAR_BY_APRIORI, JAGUAR_RECORDS


def ask(request):
    return json.loads(answer_request(json.dumps(request).encode()))


def test_a_request_has_settings_and_gets_its_id_back():
    request = {"id": 7, "query": "jaguar", "method": "apriori", "min_support": 2, "language": None}
    assert ask({**request, "documents": JAGUAR}) == {**JAGUAR_BY_APRIORI, "id": 7}


@pytest.mark.parametrize(
    "body",
    [
        json.dumps(JAGUAR_RECORDS, indent=1),
        "\ufeff" + "\r\n".join(map(json.dumps, JAGUAR_RECORDS)),
        json.dumps({"results": JAGUAR_RECORDS}),
        json.dumps({"query": "jaguar", "items": [{"snippet": t, "title": None} for t in JAGUAR]}),
        json.dumps({"query": "jaguar", "documents": [{"html": f"<p>{t}"} for t in JAGUAR]}),
    ],
)
def test_every_shape_gets_the_same_answer(body):
    answer = json.loads(answer_request(body.encode()))
    assert answer == ask({"query": "jaguar", "documents": JAGUAR})
    assert len(answer["clusters"]) == 2


def test_a_hit_s_tags_may_be_objects():
    tagged = [{"id": n, "tags": [{"name": "rye"}]} for n in range(3)]
    assert ask({"hits": tagged}) == ask([{"id": n, "tags": ["rye"]} for n in range(3)])


HITS = [{"id": f"d{number}", "text": text} for number, text in enumerate(JAGUAR)]


def hits(id, text):
    return [{id: hit["id"], text: hit["text"], "url": "https://a.example/"} for hit in HITS]


@pytest.mark.parametrize(
    ("path", "results", "query_path"),
    [
        ("hits.hits", [{"_id": h["id"], "_source": {"body": h["text"]}} for h in HITS], None),
        ("response.docs", [h | {"text": [h["text"]]} for h in HITS], "responseHeader.params.q"),
        ("hits", hits("objectID", "Content"), "query"),
        ("hits", [{"document": h} for h in HITS], "request_params.q"),
        ("hits", hits("id", "overview"), "query"),
        ("hits.hits", [{"_id": h["id"], "highlight": {"a": [h["text"]]}} for h in HITS], None),
        ("responses", [{"hits": {"hits": hits("_id", "body")}}], None),
        ("root.children", [{"id": h["id"], "fields": {"text": h["text"]}} for h in HITS], None),
        ("web.results", hits("id", "description"), "query.original"),
        ("webPages.value", hits("id", "snippet"), "queryContext.originalQuery"),
        ("results", hits("id", "content"), "query"),
        ("query.search", hits("pageid", "snippet"), None),
    ],
)
def test_an_engine_s_response_is_read_as_it_comes(path, results, query_path):
    def nested(path, value):
        return reduce(lambda inner, name: {name: inner}, reversed(path.split(".")), value)

    response = {"took": 3, "_clusters": {}} | nested(path, results)
    response |= nested(query_path, "jaguar") if query_path else {}
    assert ask(response) == ask({"query": "jaguar" if query_path else "", "documents": HITS})


def test_the_responses_to_several_searches_keep_their_queries():
    response = {"results": [{"hits": HITS, "query": "jaguar"}, {"hits": HITS, "query": "car"}]}
    lines = answer_request(json.dumps(response).encode()).splitlines()
    expected = [ask({"query": query, "documents": HITS}) for query in ("jaguar", "car")]
    assert list(map(json.loads, lines)) == expected


def test_several_queries_get_a_line_each():
    records = [{"query": query, "text": "shoe"} for query in ("Puma", "lynx", " puma")]
    answers = map(json.loads, answer_request(json.dumps(records).encode()).splitlines())
    assert [(a["query"], len(a["clusters"])) for a in answers] == [("Puma", 1), ("lynx", 0)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "expected"),
        (b"\xff", "not JSON"),
        (b'{"query": ', "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b'{"id": 1, "query": "x", "docs": []}', '"documents"'),
        (b'{"documents": "text"}', '"documents"'),
        pytest.param(b'{"documents": [], "id": "%s"}' % (b"x" * 1001), "1000", id="long id"),
        (b'["ok", 3]', "result 2"),
        (b'[{"text": ["a"]}]', "text"),
        (b'[{"headline": "a"}]', "with a text"),
        (b'{"documents": [], "method": "lingo"}', "lingo"),
        (b'{"documents": [], "page": 1}', "unknown setting 'page'"),
        (b'{"results": [], "method": "apriori", "top": 2}', "unknown setting 'top'"),
        (b'{"results": [], "max_clusters": 2}', "unknown setting 'max_clusters'"),
        (b'{"took": 1, "hits": {"hits": []}, "metod": "apriori"}', "unknown setting 'metod'"),
        (b'{"documents": [], "min_support": 1}', "at least 2"),
        (b'{"documents": [], "language": "klingon"}', "one of: af"),
        (b'{"documents": [], "language": "tr", "nouns": true}', "English only"),
        (b'{"documents": [], "method": "apriori", "similarity": "smtp"}', "no similarity"),
    ],
)
def test_a_bad_request_is_told_why(body, message):
    with pytest.raises(BadRequest, match=message):
        answer_request(body)


@pytest.mark.parametrize(
    "records",
    [["x" * MAX_BYTES], [""] * 2001, [{"query": str(n), "text": ""} for n in range(51)]],
    ids=["bytes", "results", "queries"],
)
def test_a_request_past_a_limit_is_refused(records):
    with pytest.raises(TooLarge, match="at most"):
        ask(records)


pieces = st.sampled_from(
    [" car", "cars ", "42", "<b>", "</p>", "&amp;", "汽车", "İ", "#", "\0", " "]
)
texts = st.lists(pieces | st.text(max_size=2), max_size=10).map("".join)
records = st.fixed_dictionaries(
    {"text": texts}, optional={"title": texts, "html": texts, "tags": st.lists(texts, max_size=3)}
)
choices = st.sampled_from([{}, {"method": "apriori"}, {"similarity": "smtp"}, {"language": "tr"}])
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "query", "documents", "text", "tags", "min_support"]), inner
        )
    ),
    max_leaves=8,
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(records, max_size=10), texts, choices)
def test_each_result_appears_once_in_ranked_order(results, query, choice):
    answer = ask({"query": query, "documents": results, **choice})
    lists = [cluster["documents"] for cluster in answer["clusters"]] + [answer["other"]]
    assert sorted(int(hit["id"]) - 1 for hits in lists for hit in hits) == [*range(len(results))]
    for hits in lists:
        scores = [1, *(hit["score"] for hit in hits), 0]
        assert scores == sorted(scores, reverse=True)
    assert all(cluster["label"] for cluster in answer["clusters"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(anything)
def test_any_json_is_answered_or_refused(value):
    try:
        answer = answer_request(json.dumps(value).encode())
    except BadRequest:
        return
    assert "clusters" in json.loads(answer.split(b"\n")[0])
