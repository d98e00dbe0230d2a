import json

import pytest

from tagsim.batch import Batch
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import encode_records
from tests.inputs.reading import decode, documents, json_lines, read, reasons
from tests.inputs.test_made_up_ids import parquet
from tests.inputs.test_sources import commit, status, version_1, version_2


def account(version, **state):
    event = {"did": "did:plc:a", "account": {"did": "did:plc:a", "active": False} | state}
    if version is version_1:
        return event | {"kind": "account", "time_us": 1}
    return version_2(event | {"$type": "network.bsky.jetstream.subscribeEvents#account"})


@pytest.mark.parametrize("version", [version_1, version_2])
@pytest.mark.parametrize("options", [{}, {"author_field": "did", "id_field": "rkey"}], ids=str)
def test_a_deleted_account_is_a_deletion_with_its_posts_author(version, options):
    records = [
        version(commit("create", tags=["rye"])),
        version(commit("delete")),
        account(version, status="deactivated"),
        account(version, active=True),
        account(version, status="deleted"),
    ]
    batch = decode(records, source="jetstream", **options)
    assert (documents(batch)[2:], batch.skipped) == ([("did:plc:a", None)], 2)
    author = int(batch.documents.keys[2])
    assert batch.documents.authors.tolist() == [author, 0, author]
    for service in ({}, {"source": "jetstream"}, {"author_field": "other"}):
        sent = decode(encode_records(batch), **service)
        assert documents(sent) == documents(batch)
        assert sent.documents.authors.tolist() == [author, 0, author]


def test_jetstream_takes_no_other_author():
    with pytest.raises(ValueError, match="--author-field"):
        InputOptions(source="bluesky", author_field="record.via")


def test_the_author_field():
    records = [
        {"id": 1, "by": {"no": 1}},
        {"id": 1, "by": {"no": 1}, "deleted": True},
        {"id": 2},
        {"id": 3, "by": {"no": [1]}},
        {"id": 4, "by": {"no": "1"}},
    ]
    batch = decode(records, author_field="by.no")
    one = int(batch.documents.keys[0])
    assert batch.documents.authors.tolist() == [one, 0, 0, one]
    assert reasons(batch) == {"@3": "expected a string or an integer as the author, got a list"}
    assert decode([{"id": 1, "author": "x", "deleted": True}]).documents.authors is None


@pytest.mark.parametrize(
    ("source", "record", "authors"),
    [
        ("mastodon", status("1", account={"id": "7"}), ["7"]),
        (
            "mastodon",
            {"event": "update", "payload": json.dumps(status("1", account={"id": 7}))},
            ["7"],
        ),
        ("mastodon", status("1", account={"id": {}}), None),
        ("stackexchange", {"items": [{"question_id": 1, "owner": {"user_id": 7}}]}, ["7"]),
        ("stackexchange", {"Id": 1, "OwnerUserId": "7"}, ["7"]),
    ],
)
def test_sources_know_their_authors(source, record, authors):
    batch = decode([record], source=source)
    assert (batch.ids, batch.authors) == (["1"], authors)


def test_authors_in_tables(save):
    table = save("a.csv", "id,tags,Posted By,deleted\n1,a|b,ann,\n2,a,,\n1,,ann,true\n")
    assert read(table, author_field="posted_by")[0].authors == ["ann", "", ""]
    nested = save("b", parquet([{"id": 1, "tags": ["a"], "by": {"name": "ann"}}]))
    assert read(nested, author_field="by.name")[0].authors == ["ann"]
    posts = save("c.xml", '<posts><row Id="1" Tags="|a|" OwnerUserId="7"/></posts>')
    assert read(posts)[0].authors == ["7"]


def test_authors_stay_with_their_documents_across_batches(save):
    records = [{"id": n, "tags": ["a"], "by": n} for n in range(BATCH_SIZE + 10)]
    paths = save("a", '{"id": "x", "tags": ["a"]}'), save("b", json_lines(records))
    batch = Batch.joined(read(*paths, author_field="by"))
    assert batch.authors == ["", *batch.ids[1:]]
    assert batch.documents.authors.tolist() == [0, *batch.documents.keys[1:].tolist()]
