import csv
import io
import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from tagsim.cli import main
from tagsim.files.csv_text import csv_lines
from tagsim.files.table_files import open_table, write_records
from tests.support.documents import topical
from tests.support.processes import lines, run, write_lines
from tests.support.tables import read


def tagsim(*arguments, code=0, **extra):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **extra)
    assert done.exit_code == code, done.output
    return done


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    run("cluster", write_lines(folder / "in.jsonl", topical(300)), "--state", folder / "state")
    return folder / "state"


@pytest.mark.parametrize("name", ["o.jsonl", "o.jsonl.gz", "o.parquet", "o.CSV", "o.tsv.gz"])
def test_a_list_is_written_in_the_form_of_its_name(state, tmp_path, name):
    expected = lines(tagsim("clusters", "--state", state).stdout)
    assert tagsim("clusters", "--state", state, "-o", tmp_path / name).stdout == ""
    rows = read(tmp_path / name)
    if "sv" in name.lower():
        rows = [
            {n: v if n == "label" else json.loads(v or "null") for n, v in row.items()}
            for row in rows
        ]
        expected = [one | {"tags": [tag["tag"] for tag in one["tags"]]} for one in expected]
    assert rows == expected != []


def test_parquet_has_times_as_times(tmp_path):
    write_records(tmp_path / "o.parquet", [{"since": "2024-03-01T00:00:00Z", "time": "noon"}], [])
    since = datetime(2024, 3, 1, tzinfo=UTC)
    assert read(tmp_path / "o.parquet") == [{"since": since, "time": "noon"}]


def test_an_empty_list_replaces_an_old_file_with_a_header(state, tmp_path):
    (tmp_path / "o.csv").write_text("old")
    tagsim("trends", "--state", state, "--by", "day", "-o", tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text("utf-8-sig").startswith('"since","cluster"')


@pytest.mark.parametrize("name", ["o.xlsx", "o.parquet.gz", "o.csv.zst"])
def test_a_form_that_cannot_be_written_is_refused(state, tmp_path, name):
    assert ".csv" in tagsim("clusters", "--state", state, "-o", tmp_path / name, code=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_list_overwrites_neither_the_state_nor_the_configured_assignments(state, tmp_path):
    tagsim("clusters", "--state", state, "-o", state / "state.sqlite", code=2)
    assert tagsim("clusters", "--state", state, env={"TAGSIM_OUTPUT": f"{tmp_path}/o"}).stdout
    assert not list(tmp_path.iterdir())


def test_no_text_or_header_is_a_formula_and_other_text_is_exact(tmp_path):
    formulas = ["=1+1", "+1", "-1+2", "@A1", "\t=1", "\r=1", " =1", "＝1", "-5\n"]
    plain = ["00123", "1e5", "-5", "a=b", "日本語", 'a,"b"\n=c', "", "'a", "a\0=b"]
    write_records(tmp_path / "o.csv", [{"=x": text} for text in formulas + plain], [])
    assert [row["'=x"] for row in read(tmp_path / "o.csv")] == [f"'{f}" for f in formulas] + plain


@given(st.lists(st.tuples(st.text(), st.none() | st.integers(), st.text() | st.integers())))
@settings(derandomize=True, deadline=None)
def test_the_csv_module_reads_every_cell_back(rows):
    text = csv_lines([[row[n] for row in rows] for n in range(3)], ",").decode()
    found = csv.reader(io.StringIO(text, newline=""), strict=True)
    for cells, row in zip(found, rows, strict=True):
        for cell, value in zip(cells, row, strict=True):
            assert cell in (("",) if value is None else (str(value), f"'{value}"))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([[None], [1], [2.5]], [None, 1.0, 2.5]),
        ([[1], ["a"], [[1]]], ["1", "a", "[1]"]),
        ([[1, "a", None, True]], ["1", "a", None, "true"]),
        ([[[]], [["a"]]], [[], ["a"]]),
        ([[2**70], [{}]], [str(2**70), "{}"]),
    ],
)
def test_a_parquet_column_takes_the_type_that_holds_all_its_values(tmp_path, parts, expected):
    with open_table(tmp_path / "o.parquet", {"x": None}) as add:
        for part in parts:
            add({"x": part})
    assert [row["x"] for row in read(tmp_path / "o.parquet")] == expected


@pytest.mark.parametrize("name", ["o.csv", "o.csv.gz", "o.parquet"])
@pytest.mark.parametrize(("live", "rows"), [(False, 1), (True, 0), (True, 1)])
def test_a_failure_leaves_the_old_table_or_a_whole_live_one(tmp_path, name, live, rows):
    write_records(path := tmp_path / name, [{"x": "old"}], [])
    with pytest.raises(KeyboardInterrupt), open_table(path, {"x": str}, live=live) as add:
        for _ in range(rows):
            add({"x": ["new"]})
        raise KeyboardInterrupt
    assert read(path) == [{"x": "new" if live and rows else "old"}]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("command", [[], ["cluster"], ["state", "export"]])
def test_h_is_help(command):
    assert tagsim(*command, "-h").stdout == tagsim(*command, "--help").stdout != ""
