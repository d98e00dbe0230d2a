import pytest

from tests.inputs.reading import decode, reasons

BOTH = ["bread", "wild yeast"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("bread, wild yeast,", BOTH),
        ("bread|wild yeast", BOTH),
        ("bread; wild yeast", BOTH),
        ("|bread|wild yeast|", BOTH),
        ("<bread><wild yeast>", BOTH),
        ('{bread,"wild yeast",NULL}', BOTH),
        ('["bread", "wild yeast", null]', BOTH),
        ("['bread', \"wild yeast\", None]", BOTH),
        ("['bread' 'wild yeast']", BOTH),
        ("{'bread', 'wild yeast'}", BOTH),
        ('c("bread", "wild yeast")', BOTH),
        ("[bread, wild yeast]", BOTH),
        ("#bread #rye", ["bread", "rye"]),
        ("面包，酵母", ["面包", "酵母"]),
        (r'{"a,b","say \"hi\"","NULL"}', ["a,b", 'say "hi"', "NULL"]),
        (r"['it\'s', 'a,b']", ["it's", "a,b"]),
        ("[WIP], c#, [old]", ["[WIP]", "c#", "[old]"]),
        ("<a>b><list<t>>", ["a>b", "list<t>"]),
        ("c(x)", ["c(x)"]),
        ("null, nan", ["null", "nan"]),
        ("<null>", ["null"]),
        ('bread|"wild yeast"', BOTH),
        ('[{"name": "bread"}, {"name": null}, {"id": 7, "tag": "wild yeast"}]', BOTH),
        *((empty, []) for empty in ("", " ", "[]", "{}", "N/A", "n/a", "-", "null")),
        *((empty, []) for empty in ("[none]", "None", "(no genres listed)", "<NA>", "no tags")),
    ],
)
def test_lists_in_a_text(text, tags):
    assert decode([{"tags": text}]).documents.tags[0] == tags


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("wild yeast", "one tag or several"),
        ("a, b|c", "',' or '|'"),
        ('["bread", "rye', "malformed"),
        ("{{a,b},{c,d}}", "malformed"),
        ('[{"code": "a"}]', "got an object"),
        (r"['\ud800']", "bad escape"),
    ],
)
def test_doubtful_texts_are_rejected(text, reason):
    assert reason in reasons(decode([{"tags": text}]))["@0"]


@pytest.mark.parametrize(
    ("separator", "tags"),
    [
        ("space", ["a", "b,c/d"]),
        ("comma", ["a b", "c/d"]),
        ("/", ["a b,c", "d"]),
        ("none", ["a b,c/d"]),
    ],
)
def test_a_named_separator(separator, tags):
    assert decode([{"tags": "a b,c/d"}], tag_separator=separator).documents.tags[0] == tags
