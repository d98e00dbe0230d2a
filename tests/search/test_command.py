import gzip
import json

import pytest

from tests.search.running import json_lines, lines, on_a_terminal, run
from tests.search.samples import JAGUAR, JAGUAR_BY_APRIORI, JAGUAR_RECORDS

APRIORI = ("--method", "apriori", "--min-support", 2)
TABLE = "Exported today\r\nQuery;Snippet\r\n" + "".join(f"jaguar;{text}\r\n" for text in JAGUAR)
FILES = {
    "lines.jsonl": json_lines(JAGUAR_RECORDS).encode(),
    "lines.jsonl.gz": gzip.compress(json_lines(JAGUAR_RECORDS).encode()),
    "array.json": json.dumps(JAGUAR_RECORDS, indent=2).encode("utf-8-sig"),
    "request.json": json.dumps({"query": "jaguar", "results": JAGUAR}).encode(),
    "table.csv": TABLE.encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_worked_example(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert lines("search", tmp_path / name, *APRIORI) == [JAGUAR_BY_APRIORI]
    assert lines("search", "-", *APRIORI, stdin=FILES[name]) == [JAGUAR_BY_APRIORI]


ODD = [{"no": n, "head": {"line": "", "intro": [text]}} for n, text in enumerate(JAGUAR, 1)]
ELASTIC = json.dumps({"hits": {"hits": [{"_id": "same", "_source": hit} for hit in ODD]}})


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ELASTIC, "--text-field head.intro --title-field _source.head.line"),
        (json.dumps({"a": {"b": ODD}}), "--records-field a.b --text-field head.intro"),
        (
            "No,Intro\n" + "".join(f"{h['no']},{h['head']['intro'][0]}\n" for h in ODD),
            "--text-field intro",
        ),
    ],
    ids=["engine", "wrapped", "table"],
)
def test_field_options_name_the_parts_of_a_result(text, options):
    arguments = ["search", "-", "--query", "jaguar", *APRIORI]
    assert lines(*arguments, *options.split(), "--id-field", "no", stdin=text) == [
        JAGUAR_BY_APRIORI
    ]
    assert run(*arguments, stdin=text).exit_code == 1
    misspelt = run(*arguments, *options.split(), "--tags-field", "heed", stdin=text)
    assert misspelt.exit_code == 1 and "heed" in misspelt.stderr


def test_a_request_s_settings_hold_unless_options_are_given():
    request = {"query": "jaguar", "documents": JAGUAR, "method": "apriori", "min_support": 5}
    assert lines("search", "-", "--min-support", 2, stdin=json.dumps(request)) == [
        JAGUAR_BY_APRIORI
    ]
    refused = run("search", "-", stdin=json.dumps(request | {"max_clusters": 3}))
    assert "unknown setting 'max_clusters'" in refused.stderr


def test_saved_pages_are_results_named_by_their_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, text in enumerate(JAGUAR, 1):
        (tmp_path / str(number)).write_text(f"<nav>Shop</nav><p>{text}", "utf-16")
    arguments = [*"123456", "--query", "jaguar", "--encoding", "utf-16", *APRIORI]
    assert lines("search", *arguments) == [JAGUAR_BY_APRIORI]


def test_each_query_gets_a_line_unless_one_is_picked():
    both = json_lines([{"query": "Puma", "text": "shoe"}, *JAGUAR_RECORDS])
    assert [line["query"] for line in lines("search", "-", stdin=both)] == ["Puma", "jaguar"]
    assert lines("search", "-", "--query", "jaguar", *APRIORI, stdin=both) == [JAGUAR_BY_APRIORI]
    assert "none of" in run("search", "-", "--query", "lynx", stdin=both).stderr


def test_no_results_are_an_empty_answer():
    answers = lines("search", "-", "--query", "puma", stdin="")
    assert answers == [{"query": "puma", "clusters": [], "other": []}]


def test_repeats_are_reported():
    assert "6 left out" in run("search", "-", stdin=json_lines(JAGUAR_RECORDS * 2)).stderr


@pytest.mark.parametrize(
    ("content", "options", "code", "message"),
    [
        (b'{"text": "a"}\n{"text": oops}\n', [], 1, "stdin:2: JSON is malformed"),
        (b'{"text": "a"}\n{"text": 3}\n', [], 1, "stdin, result 2"),
        (b'{"text": "caf\xe9"}\n', [], 1, "--encoding"),
        (b"name,price\nshoe,3\n", [], 1, "text or title column"),
        (b"id,text\n1,a,b\n", [], 1, "stdin:2"),
        (json.dumps([""] * 2001), [], 1, "at most 2000"),
        (b"", ["--language", "xx"], 2, "unknown language"),
        (b"", ["--encoding", "xx"], 2, "not a text encoding"),
        (b"", ["--min-support", "1"], 2, "--min-support"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_failures_name_their_cause(content, options, code, message):
    result = run("search", "-", *options, stdin=content)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr


def test_a_terminal_gets_a_tree_that_text_cannot_steer():
    odd = {"id": "\x1b[2J", "query": "jaguar", "title": "[red]x[/red] :smile: \x1b]0;owned\x07"}
    tree = on_a_terminal("search", "-", stdin=json_lines([*JAGUAR_RECORDS, odd]))
    assert "cat jungle (2)\n│   ├── 0.3" in tree
    assert r"\x1b[2J  [red]x[/red] :smile: \x1b]0;owned\x07" in tree
    assert "\x1b" not in tree
