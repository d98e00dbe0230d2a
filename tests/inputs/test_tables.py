from datetime import UTC, datetime
from math import isnan

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagsim.errors import TagsimError
from tagsim.inputs.limits import MAX_RECORD_BYTES
from tests.inputs.reading import documents, read, reasons

NOON = 1777636800
TWO = [("1", ["bread", "wild yeast"]), ("2", ["rye"])]


@pytest.mark.parametrize(
    "text",
    [
        'id,tags\n1,"bread, wild yeast"\n2,rye',
        '\ufeff"ID";" Tags "\r\n1;bread,wild yeast\r\n;\r\n\r\n2;rye\r\n',
        "sep=;\nId;Labels\n1;bread|wild yeast\n2;rye\n",
        "Tags,,\nExported 2026-05-01,,\n\nid,title,tags\n1,A,bread;wild yeast\n2,B,rye\n",
        'id\ttitle\ttags\n1\t"Best" bread\t<bread><wild yeast>\n2\tB\t<rye>\n',
        'id, tags , note\r1, "bread, wild yeast" ,\r2, rye\r',
        'id,note,tags\n1,"two\nlines","{bread,""wild yeast""}"\nid,note,tags\n2,,{rye}\n',
        "post_id,user_id,keywords\n1,5,bread|wild yeast\n2,5,rye\n",
        "id,tag1,tag2\n1,bread,wild yeast\n2,rye,NULL\n",
        "id,tag\n1,bread\n2,rye\n1,wild yeast\n",
        "id,tags\n1,bread\n1,wild yeast\n2,rye\n",
        "id,post_id,tag_id,tag_name\n7,1,50,bread\n8,2,51,rye\n9,1,52,wild yeast\n",
    ],
)
def test_tables_as_people_save_them(save, text):
    batches = read(save("posts.csv", text))
    assert (documents(*batches), reasons(*batches)) == (TWO, {})


MOVIES = 'userId,movieId,tag,timestamp\n5,1,"dark, funny",1777636800\n5,2,noir,1\n6,1,Al Pacino,1\n'


def test_one_tag_a_row_is_never_split(save):
    (batch,) = read(save("tags.csv", MOVIES), id_field="movieid")
    assert documents(batch) == [("1", ["dark, funny", "Al Pacino"]), ("2", ["noir"])]
    assert batch.documents.times[0] == NOON


def test_a_repeated_id_among_lists_is_an_edit(save):
    text = "id,tags,deleted\n1,a|b,\n1,c|d,false\n1,,TRUE\n"
    assert documents(*read(save("a.csv", text))) == [
        ("1", ["a", "b"]),
        ("1", ["c", "d"]),
        ("1", None),
    ]


def test_rows_without_an_id_column_are_named_by_their_line(save):
    expected = [("a.csv:2", ["a", "b"]), ("a.csv:3", ["c", "d"])]
    assert documents(*read(save("a.csv", "user_id,tags\n5,a|b\n5,c|d\n"))) == expected
    assert documents(*read(save("a.csv", "tags\na,b\nc,d\n"))) == expected


FEW_REPEATS = "id,tags\n" + "".join(f"{n % 19},t{n}\n" for n in range(20))


@pytest.mark.parametrize(
    ("text", "message", "answer"),
    [
        ("id,tags\n1,bread rye\n2,rye\n", "--tag-separator space", {"tag_separator": "space"}),
        ("id,tag\n1,bread rye\n2,rye\n", "--tag-separator space", {"layout": "row-per-tag"}),
        ("id;tags\n1;a,b|c\n", "',' or '|'", {"tag_separator": "|"}),
        (MOVIES, "userId or movieId", {"id_field": "movieId"}),
        (FEW_REPEATS, "--layout", {"layout": "row-per-document"}),
        ("id,topics,genres\n1,a,b\n", "topics or genres", {"tags_field": "genres"}),
        ("nr;Schlagwörter\n1;a\n", "seen: nr, Schlagwörter", {"tags_field": "schlagwörter"}),
        ("id,tags,time\n1,a,5/1/2026\n", "--time-field none", {"time_field": "none"}),
        ("id,tags\n1,Käse\n".encode("cp1252"), r"a.csv:2 .*--encoding", {"encoding": "cp1252"}),
        ("id\ttags\n1\tKäse\n".encode("utf-16le"), "--encoding utf-16", {"encoding": "utf-16le"}),
    ],
)
def test_doubt_is_met_with_the_option_that_settles_it(save, text, message, answer):
    with pytest.raises(TagsimError, match=message):
        read(save("a.csv", text))
    (batch,) = read("a.csv", **answer)
    assert batch.documents.tags[0] and not batch.rejections


def test_a_guessed_time_column_counts_only_if_it_is_readable(save):
    (batch,) = read(save("a.csv", "id,tags,created\n1,a,2026-05-01T12:00:00Z\n"))
    assert batch.documents.times[0] == NOON
    (batch,) = read(save("a.csv", "id,tags,created\n1,a,by hand\n"))
    assert isnan(batch.documents.times[0])
    assert "The times in created are unreadable" in batch.notes[-1]


def test_bad_rows_do_not_take_others_with_them(save):
    giant = "9," + "é" * MAX_RECORD_BYTES
    rows = ["id,tags", '1,"a,b"', "2,a,b", '3,"a,b', "4,c", giant, "5", '6,"c,d"', '7,"e']
    batches = read(save("a.csv", "\n".join(rows)))
    assert [id for id, _ in documents(*batches)] == ["1", "4", "6"]
    assert reasons(*batches) == {
        "a.csv:3": "expected 2 cells as in the header, got 3",
        "a.csv:4": "the row has a stray or unclosed quote",
        "a.csv:6": "the record is larger than 4 MiB",
        "a.csv:7": "expected 2 cells as in the header, got 1",
        "a.csv:9": "the row has a stray or unclosed quote",
    }


def test_cells_of_many_lines_survive_the_ends_of_chunks(save):
    text = "id,note,tags\r\n" + "".join(
        f'{n},"{"é" * 50}{chr(10) * 99}",a|b\r\n' for n in range(4000)
    )
    assert documents(*read(save("a.csv", text))) == [(str(n), ["a", "b"]) for n in range(4000)]


def test_parquet(tmp_path):
    topics = [[{"name": tag} for tag in tags] for _, tags in TWO]
    time = pa.array([datetime.fromtimestamp(NOON, UTC), None], pa.timestamp("ns", "UTC"))
    columns = {"ID": [1.0, 2.0], "tags": [tags for _, tags in TWO], "topics": topics, "time": time}
    pq.write_table(pa.table(columns), path := tmp_path / "posts")
    for options in {}, {"id_field": "ID", "tags_field": "topics[].name"}:
        (batch,) = read(path, **options)
        assert (documents(batch), batch.documents.times[0]) == (TWO, NOON)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TagsimError, match="not readable as Parquet"):
        read(path)


BOOKMARKS = """<!DOCTYPE NETSCAPE-Bookmark-file-1>
<TITLE>Bookmarks</TITLE>
<DL><p>
  <DT><H3 PERSONAL_TOOLBAR_FOLDER="true">Toolbar</H3>
  <DL><p>
    <DT><A HREF="place:sort=8">Most visited</A>
    <DT><H3>Food &amp; drink</H3>
    <DL><p>
    <DT><A HREF="https://a.example/?x&copy=1" ADD_DATE="1777636800" TAGS="R&amp;D,wild yeast">A</A>
      <DD>A note <![
    </DL><p>
    <DT><A HREF="https://b.example/" TAGS="rye bread">B</A>
  </DL><p>
</DL>
"""


def test_bookmarks(save):
    first, second = "https://a.example/?x&copy=1", "https://b.example/"
    (batch,) = read(save("bookmarks.html", BOOKMARKS))
    assert documents(batch) == [(first, ["R&D", "wild yeast"]), (second, ["rye bread"])]
    assert (batch.documents.times[0], batch.skipped) == (NOON, 1)
    by_folder = read("bookmarks.html", tags_field="folders")
    assert documents(*by_folder) == [(first, ["Food & drink"]), (second, [])]


def test_xml_exports(save):
    dump = """<?xml version="1.0" encoding="utf-8"?><posts>
      <row Id="1" PostTypeId="1" Tags="&lt;c#&gt;&lt;linq&gt;" CreationDate="2026-05-01T12:00:00" />
      <row Id="2" PostTypeId="2" ParentId="1" /></posts>"""
    (batch,) = read(save("Posts.xml", dump))
    assert (documents(batch), batch.skipped) == ([("1", ["c#", "linq"])], 1)
    pinboard = '<posts user="me"><post href="https://a.example/" tag="bread rye" /></posts>'
    assert documents(*read(save("a.xml", pinboard))) == [("https://a.example/", ["bread", "rye"])]
    with pytest.raises(TagsimError, match="not valid XML"):
        read(save("a.xml", pinboard[:-3]))


def test_ids_that_a_spreadsheet_rounded_are_rejected(save):
    (batch,) = read(save("a.csv", "id,tags\n1.23457E+17,a|b\n17,c|d\n"))
    assert (batch.ids, "rounded" in reasons(batch)["a.csv:2"]) == (["17"], True)
