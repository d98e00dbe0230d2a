"""Files as other programs export them. Those in cases/ are made up, after real ones."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tests.inputs.reading import decode, documents, json_lines, read, reasons

CASES = Path(__file__).parent / "cases"
BOTH, HASHTAGS = ["bread", "wild yeast"], ["bread", "wildyeast"]
LINK, POST = "https://example.org/0", "https://example.org/s/0"


@pytest.mark.parametrize(
    ("name", "options", "count", "first", "time"),
    [
        ("shop-variant-rows.csv", {"id_field": "Handle"}, 6, ("item-0", BOTH), "NaT"),
        ("shop-variant-rows.csv", {}, 6, ("item-0", BOTH), "NaT"),
        ("outbox.json", {"source": "mastodon"}, 6, (POST, HASHTAGS), "2026-03-01T10:00"),
        ("outbox.json", {}, 6, (POST, HASHTAGS), "2026-03-01T10:00"),
        ("wos-tabs.txt", {"tags_field": "DE"}, 6, ("WOS:000000", BOTH), "NaT"),
        ("wos-plain.txt", {}, 6, ("WOS:000000", BOTH), "NaT"),
        ("wos-plain.txt", {"tags_field": "DE"}, 6, ("WOS:000000", BOTH), "NaT"),
        ("trending-repeats.csv", {}, 6, ("v0", BOTH), "NaT"),
        ("placeholder-none.csv", {}, 10, ("n0", []), "NaT"),
        ("dates-day-first.csv", {}, 6, ("1", BOTH), "2019-01-20T09:21"),
        ("dates-serial.csv", {}, 6, ("p0", BOTH), "2026-03-14T12:00"),
        ("tweet-times.json", {"source": "twitter"}, 6, ("100", HASHTAGS), "2026-03-02T10:00"),
        ("tweets.js", {}, 6, ("100", HASHTAGS), "2026-03-02T10:00"),
        ("pocket.html", {}, 6, (LINK, BOTH), "2023-11-14T22:13"),
        ("pocket-few-tags.csv", {}, 360, (LINK, BOTH), "NaT"),
        ("sheet.xlsx", {}, 6, ("p0", BOTH), "NaT"),
        ("utf16-bom.txt", {}, 6, ("p0", BOTH), "NaT"),
        ("firefox-backup.json", {}, 6, (LINK, BOTH), "NaT"),
        ("refs.ris", {}, 6, (LINK, BOTH), "NaT"),
        ("refs.bib", {}, 6, ("key0", BOTH), "NaT"),
        (
            "middle-dot.jsonl",
            {"hashtags_field": "text"},
            2,
            ("t1", ["col·lecció", "novel·la"]),
            "NaT",
        ),
    ],
)
def test_exports(save, name, options, count, first, time):
    for path in CASES / name, save("unnamed", gzip.compress((CASES / name).read_bytes())):
        (batch,) = read(path, **options)
        assert (len(set(batch.ids)), documents(batch)[0], reasons(batch)) == (count, first, {})
        assert np.datetime_as_string(batch.documents.times[0].astype("M8[s]"), "m") == time


def test_an_error_shows_the_real_header():
    with pytest.raises(TagsimError, match=r"Columns seen: PT, AU, TI, DE, ID, AB, UT$"):
        read(CASES / "wos-tabs.txt", tags_field="Keywords")


def test_prose_is_no_table_but_long_cells_make_one(save):
    with pytest.raises(TagsimError, match="is not a table"):
        read(save("a.txt", "Dear all, hello\nThis is\nonly\na letter, to you, from me\nBye\n"))
    with pytest.raises(TagsimError, match=r"Columns seen: nr, body, about$"):
        read(save("a.csv", 'nr,body,about\n1,"' + "a line\n" * 99 + '",a\n'))


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("ID,tags,UT\nMODEL,a,W1\nMODEL,b,W2\nX; Y,c,W3\n", "id: UT; tags: tags; time: none"),
        ("ID,Published,Tags\n1,1,a\n2,0,b\n", "id: ID; tags: Tags; time: none"),
        ("handle,tags\nann,a|b\nann,c|d\n", "id: made up; tags: tags; time: none"),
        ("id,nb_tags,country_tags\n1,1,a\n", "id: id; tags: country_tags; time: none"),
        (
            "EID,Author Keywords,Index Keywords,Date\n2-s1,a; b,c,46143\n",
            "id: EID; tags: Author Keywords, Index Keywords; time: Date (serial)",
        ),
        ('id,tags,body\n1,a,"Cite\n@book{x}"\n', "id: id; tags: tags; time: none"),
    ],
)
def test_the_fields_that_are_taken(save, text, taken):
    assert read(save("a.csv", text))[0].notes == [f"Fields taken: {taken}"]


def test_a_guessed_id_that_repeats_with_other_tags_is_pointed_out(save):
    (batch,) = read(save("a.csv", "user,url,tags\nann,u,a|b\nbob,u,c|d\n"))
    assert batch.notes[1] == "Rows that repeat their url are edits: see --id-field."


def test_ids_that_a_spreadsheet_took_for_formulas_are_not_one_document(save):
    (batch,) = read(save("a.csv", "id,tags\n1,a|b\n#NAME?,c|d\n#NAME?,e|f\n"))
    assert list(reasons(batch)) == ["a.csv:3", "a.csv:4"]


@pytest.mark.parametrize("tags", ["Labels", "keywords", "Author Keywords", "user_tags"])
def test_tables_and_records_go_by_the_same_names(save, tags):
    record = {"postId": 7, "num_tags": 2, tags: [{"name": t} for t in BOTH], "created_at": 10**9}
    for text in (
        f"postId,num_tags,{tags},created_at\n7,2,bread|wild yeast,{10**9}\n",
        json_lines([record, record]),
        json.dumps({"data": {"rows": [record]}}, indent=1),
    ):
        (batch,) = read(save("a", text))
        assert (documents(batch)[0], batch.documents.times[0]) == (("7", BOTH), 10**9)
        assert batch.notes[0].replace('"', "") == (
            f"Fields taken: id: postId; tags: {tags}; time: created_at"
        )


def test_plain_names_hold_where_the_first_records_lacked_them(save):
    other = {"_id": "a", "labels": ["x"], "created": 10**9}
    plain = {"id": "b", "tags": ["y"], "time": 2 * 10**9}
    last = read(save("a", json_lines([other] * (BATCH_SIZE + 1) + [other | plain])))[-1]
    assert documents(last) == [("a", ["x"]), ("b", ["y"])]
    assert last.documents.times.tolist() == [10**9, 2 * 10**9]


def test_a_first_column_that_repeats_with_other_tags_is_named_and_not_taken(save):
    (batch,) = read(save("a.csv", "shelf_id,tags\n1,a|b\n1,c|d\n1,e|f\n"))
    assert len(set(batch.ids)) == 3
    assert "id: made up" in batch.notes[0] and "--id-field shelf_id" in batch.notes[1]


def test_rows_of_variants_erase_no_tags_wherever_they_lie(save):
    rows = [f"{n},a|b" for n in range(2 * BATCH_SIZE)] + ["0,", "new,", "new,"]
    batches = read(save("a.csv", "\n".join(["id,tags", *rows])))
    assert documents(*batches)[2 * BATCH_SIZE :] == [("new", [])]
    log = save("b.csv", "id,tags,deleted\n1,a|b,\n1,,\n")
    assert documents(*read(log)) == [("1", ["a", "b"]), ("1", [])]


def test_tags_that_are_quoted_one_by_one(save):
    (batch,) = read(save("a.csv", 'id,tags,views\n1,"bread"|"wild yeast",5\n'))
    assert documents(batch) == [("1", BOTH)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,tags\n1,\n2,[none]\n", {}, "None of the 2 documents has a tag in tags"),
        ('{"id": "1", "tags": []}', {"source": "mastodon"}, "None of the 1 documents"),
        ('<posts><row Id="2" PostTypeId="2" Tags=""/></posts>', {}, "1 skipped"),
    ],
)
def test_a_run_without_a_tagged_document_fails(save, text, options, message):
    with pytest.raises(TagsimError, match=message):
        read(save("a", text), **options)


def test_tags_may_begin_late(save):
    batches = read(save("a.csv", "id,tags\n" + "".join(f"{n},\n" for n in range(6000)) + "x,a|b"))
    assert documents(*batches)[-1] == ("x", ["a", "b"])


POSTS = [{"id": n, "tags": ["a"], "post": {"note": None, "by": [{"name": "x"}]}} for n in range(60)]


@pytest.mark.parametrize("path", ["titel", "post.titel", "post.by[].nme"])
@pytest.mark.parametrize(
    "option", ["text_field", "hashtags_field", "time_field", "author_field", "keep_fields"]
)
def test_a_field_that_no_record_has_is_an_error_in_files_and_logged_in_streams(
    save, caplog, option, path
):
    if "[]" in path and option in ("hashtags_field", "time_field", "author_field"):
        path += " | [0]"
    with pytest.raises(TagsimError, match=r"No record has --\w+-field .*\nFields seen: id, tags"):
        read(save("a", json_lines(POSTS)), **{option: path})
    decode(POSTS, **{option: path})
    assert caplog.messages[0].endswith(f"-field {path}.")


def test_a_field_may_be_null_or_in_one_file_only_and_deletions_may_be_absent(save):
    paths = save("a", json_lines(POSTS)), save("b", '{"tags": ["a"], "title": "T"}')
    (batch,) = read(*paths, keep_fields=("post.note", "title"), deleted_field="gone")
    assert len(batch) == 61 and batch.notes[-1] == "No record has --deleted-field gone."


@pytest.mark.parametrize("fault", [b"&#x0E;", b"\x0e", b"\xff", b"&nbsp;", b"<", b'"'])
def test_a_broken_character_in_xml_costs_only_its_row(save, fault):
    rows = [b'<row Id="%d" Body="%b" Tags="|a|" />' % (n, b"x" * 999) for n in range(600)]
    for bad in (0, 300, 599):
        rows[bad] = rows[bad].replace(b"x", fault, 1)
    (batch,) = read(save("a.xml", b"\n".join([b"<posts>", *rows, b"</posts>"])))
    assert (len(batch), list(reasons(batch))) == (597, ["a.xml:2", "a.xml:302", "a.xml:601"])


def test_twitter_s_apis():
    whole = {"entities": {"hashtags": [{"text": "bread"}, {"text": "rye"}]}}
    cut = {"entities": {"hashtags": [{"text": "bread"}]}}
    records = [
        {"id_str": "1", **cut, "extended_tweet": whole, "user": {"id_str": "9"}},
        {"id_str": "2", **cut, "retweeted_status": cut | {"extended_tweet": whole}},
        {"data": [{"id": "3", "entities": {"hashtags": [{"tag": "rye"}]}}, {"id": "4"}]},
        {"data": {"id": "5", "author_id": "8", "text": "Fresh #oats"}},
        {"delete": {"status": {"id_str": "1"}}},
        {"meta": {"result_count": 0}},
    ]
    batch = decode(records, source="twitter")
    tags = [["bread", "rye"], ["bread", "rye"], ["rye"], [], ["oats"], None]
    assert documents(batch) == list(zip("123451", tags, strict=True))
    assert (batch.authors, batch.skipped) == (["9", "", "", "", "8", ""], 1)


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#ハリー・ポッター・ #a·", ["ハリー・ポッター", "a"]),
        ("#می\u200cخواهم\u200c #12 #1_ #1·2 #2a", ["می\u200cخواهم", "1·2", "2a"]),
    ],
)
def test_hashtags_end_where_mastodon_ends_them(text, tags):
    assert decode([{"text": text}], hashtags_field="text").documents.tags[0] == tags


def test_references_as_databases_write_them(save):
    ris = "Provider: A\n\nTY  - JOUR\nT1  - Rye\nKW  - Bread, Rye\nsalt; oats\nDA  - 2026/05/01/"
    (batch,) = read(save("a", ris), keep_fields=("title", "T1"))
    assert documents(batch) == [("a:3", ["Bread, Rye", "salt", "oats"])]
    assert list(batch.documents.fields) == ['{"title":"Rye","T1":"Rye"}']
    assert batch.documents.times[0] == 1777593600
    bibtex = r"""% Exported
@string{j = "Loaves"}
@Article{Doe20, journal = j, Keywords = {K{\"a}se; R\&D; 100% {Rye},
    dark}}
@article{broken, keywords = {a
@article{Doe20, author_keywords = {oats}, keyword = "rye, salt"}
"""
    (batch,) = read(save("b", bibtex))
    assert documents(batch) == [
        ("Doe20", ["Käse", "R&D", "100% Rye, dark"]),
        ("b:6", ["oats", "rye", "salt"]),
    ]
    assert list(reasons(batch)) == ["b:5"]


def test_chapters_that_share_their_book_s_link_stay_apart(save):
    (batch,) = read(save("a", "".join(f"TY  - CHAP\nKW  - {t}\nUR  - u\nER  - \n" for t in "ab")))
    assert documents(batch) == [("u", ["a"]), ("a:5", ["b"])]


def test_chrome_s_bookmarks_have_folders_for_tags(save):
    link = {"id": "5", "url": LINK, "name": "A", "date_added": "13422110400000000"}
    bar = {"name": "Bookmarks bar", "children": [{"name": "Food", "children": [link]}]}
    path = save("Bookmarks", json.dumps({"roots": {"bookmark_bar": bar}, "version": 1}))
    (batch,) = read(path, tags_field="folders")
    assert (documents(batch), batch.documents.times[0]) == ([(LINK, ["Food"])], 1777636800)


def save_workbook(path, **sheets):
    """In OpenDocument's form, which takes the least XML."""

    def cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        kind = "date" if value[:4].isdigit() else "string"
        return f'<table:table-cell office:value-type="{kind}" office:{kind}-value="{value}"/>'

    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", f"<office:spreadsheet>{tables}</office:spreadsheet>")


def test_a_workbook_s_sheets_titles_numbers_and_dates(save):
    header = ["id", "tags", "date"]
    save_workbook(
        "a.ods",
        About=[["Made by", "us"]],
        May=[["My tags"], header, [1, "a, b", "2026-05-01T12:00:00"], [10**17 + 1, "c", ""]],
        June=[header, [2, "c, d", "2026-06-01"]],
    )
    (batch,) = read("a.ods")
    assert documents(batch) == [("1", ["a", "b"]), ("2", ["c", "d"])]
    assert batch.documents.times[0] == 1777636800
    assert "rounded" in reasons(batch)["a.ods[May]:4"] and "not read: About" in batch.notes[1]


JIRA = "Summary,Issue key,Issue id,Labels,Labels,Labels\nS,A-1,11,a,,b c\nS,A-2,12,,,\nS,A-3,13,d\n"
PUBMED = """
PMID- 31
TI  - Rye
      bread
MH  - Aged, 80 and
      over
MH  - *Bread/analysis/*microbiology
OT  - *wild yeast
EDAT- 2019/03/01 06:00

PMID- 32
TI  - Oats
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (JIRA, {"A-1": ["a", "b c"], "A-2": [], "A-3": ["d"]}),
        ("Issue id,Issue key,Labels\n11,A-1,a\n", {"11": ["a"]}),
        ("id,tag,tag\n1,a b,c\n2,NULL,c\n", {"1": ["a b", "c"], "2": ["c"]}),
        (
            "Key,Item Type,Publication Year,Url,Manual Tags,Automatic Tags\n"
            'K1,bookSection,2019,http://b,a; b,"Aged, 80"\nK2,bookSection,2019,http://b,"c, d",\n',
            {"K1": ["a", "b", "Aged, 80"], "K2": ["c, d"]},
        ),
        (
            'Source title,Author Keywords,Index Keywords,EID\nJ,a,"Aged, 80; b",e1\n',
            {"e1": ["a", "Aged, 80", "b"]},
        ),
        ("PT\tTI\tDE\tID\tUT\nJ\tT\ta; b c\tD\tW1\t\n", {"W1": ["a", "b c", "D"]}),
        (
            "FN Web of Science\nVR 1.0\nPT J\nDE a; b\n   c;\n   d\nID E\nUT W1\nER\n\nEF",
            {"W1": ["a", "b c", "d", "E"]},
        ),
        ("Author Keywords,Keywords Plus,UT (Unique WOS ID)\na b,C,W1\n", {"W1": ["a b", "C"]}),
        (PUBMED, {"31": ["wild yeast", "Aged, 80 and over", "Bread"], "32": []}),
        ("Title,URL handle,Vendor,Tags\nT,rye,V,a b\n,rye,,\n", {"rye": ["a b"]}),
        ("Handle,Vendor,Tags\nrye,V,a;b\n", {"rye": ["a", "b"]}),
        ('ID,Tags\n1,"salt\\, coarse, rye"\n', {"1": ["salt, coarse", "rye"]}),
        ('Book Id,Bookshelves,Bookshelves with positions\n7,"a, b",a (#1)\n', {"7": ["a", "b"]}),
        ("title,url,time_added,tags,status\nT,u,1700000000,a b,unread\n", {"u": ["a b"]}),
        ("id,excerpt,url,folder,tags\n1,,u,F,a b\n", {"1": ["a b"]}),
        ('[{"href": "u", "hash": "h", "toread": "no", "tags": "a b"}]', {"u": ["a", "b"]}),
    ],
)
def test_known_programs_need_no_options(save, text, expected):
    batches = read(save("export", text))
    assert (documents(*batches), reasons(*batches)) == (list(expected.items()), {})


def test_repeated_columns_can_be_named_but_only_as_tags(save):
    path = save("jira.csv", JIRA)
    batches = read(path, tags_field="labels", id_field="Issue id")
    assert documents(*batches)[0] == (
        "11",
        ["a", "b c"],
    )
    with pytest.raises(TagsimError, match="several columns 'Labels'"):
        read(path, id_field="Labels")


def test_pubmed_has_times_and_fields_by_code(save):
    (batch,) = read(save("a.nbib", PUBMED), tags_field="OT")
    assert documents(batch)[0] == ("31", ["wild yeast"])
    assert batch.documents.times[0] == 1551420000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,title,Author Keywords\n1,Ovens,"bread, wild yeast"\n'),
        ("a.jsonl", '{"id": 1, "title": "Ovens", "keywords": ["bread", "wild yeast"]}\n'),
        ("a.ris", "TY  - JOUR\nID  - 1\nTI  - Ovens\nKW  - bread\nKW  - wild yeast\nER  - \n"),
    ],
)
def test_a_text_does_not_displace_keywords(save, name, text):
    assert documents(*read(save(name, text), text_field="title")) == [("1", BOTH)]


def test_labels_beside_a_text_are_left_out_with_a_remark(save):
    batches = read(save("a.csv", "id,title,labels\n1,Ovens,bread\n"), text_field="title")
    assert documents(*batches) == [("1", ["oven"])]
    assert "If labels holds tags, pass --tags-field labels." in batches[0].notes


def test_a_dump_without_a_good_row_says_what_is_wrong(save):
    with pytest.raises(TagsimError, match=r"xml:2: not valid XML"):
        read(save("a.xml", '<posts>\n<row Id="1" Body="&#x0E;" Tags="|a|" />\n</posts>'))


def test_keywords_that_are_named_as_the_text_are_only_that(save):
    path = save("a.csv", "id,keywords\n1,Rye ovens\n")
    assert documents(*read(path, text_field="keywords")) == [("1", ["rye", "oven"])]
