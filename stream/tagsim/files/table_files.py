"""Rows written in the form that a file's name gives: JSON Lines, CSV, TSV or Parquet."""

import gzip
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from tagsim.files.output_files import Write, open_output

Columns: TypeAlias = Mapping[str, Any]
"""Lists of values. CSV also takes any other `csv_text.Column`."""

DELIMITERS = {".csv": ",", ".tsv": "\t"}
TABLES = (*DELIMITERS, ".parquet")
TIMES = {"time", "since", "first_time", "last_time"}
# Other programs would fail to open JSON Lines under these names. Any other name gets JSON Lines.
REFUSED = {
    *(".xlsx", ".xls", ".ods", ".arrow", ".feather", ".avro", ".orc", ".pq", ".sqlite", ".db"),
    *(".html", ".xml", ".pdf", ".zip", ".zst", ".bz2", ".xz", ".lz4", ".7z", ".tar", ".tgz"),
}


def form_of(path: Path | None) -> str:
    """The extension that picks the form, which is the one before `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix if path else ""


def check_form(path: Path, *, tables: bool) -> None:
    """Raise `ValueError` if the name promises a form that cannot be written."""
    form = form_of(path)
    if not tables and form in (*TABLES, *REFUSED):
        raise ValueError(f"cannot write {path.name}: end the name in .jsonl or .jsonl.gz")
    if form in REFUSED or (form == ".parquet" and _is_gzip(path)):
        forms = ".jsonl, .csv, .tsv or .parquet, and add .gz to any but the last to compress it"
        raise ValueError(f"cannot write {path.name}: end the name in {forms}")
    if form == ".parquet" and not find_spec("pyarrow"):
        raise ValueError("Parquet needs, in tagsim's source: pip install '.[parquet]'")


@contextmanager
def open_text(path: Path | None, *, live: bool = False) -> Iterator[Write]:
    """Like `open_output`, but compressed if the name ends in `.gz`."""
    with open_output(path, live=live) as write:
        if not (path and _is_gzip(path)):
            yield write
            return
        # Each write is a whole gzip member, so a live file is valid whenever the run stops.
        yield lambda data: write(gzip.compress(data, 1, mtime=0) if data else b"")
        write(gzip.compress(b"", mtime=0))  # A file of no bytes would not be gzip.


@contextmanager
def open_table(
    path: Path, types: Mapping[str, type | None], *, live: bool = False
) -> Iterator[Callable[[Columns], None]]:
    """A function that adds rows to a CSV, TSV or Parquet file, replaced as by `open_output`.

    `types` has each column's name, and its type or None if the values are to decide it.
    """
    if not (delimiter := DELIMITERS.get(form_of(path))):
        from tagsim.files.parquet_table import open_parquet

        with open_parquet(path, types, live=live) as add:
            yield add
        return
    from tagsim.files.csv_text import csv_lines

    with open_text(path, live=live) as write:
        # Without the byte order mark, Excel would read the file in the local code page.
        # The header waits for the first rows, so a live run that fails at once replaces nothing.
        header = BOM_UTF8 + csv_lines([[name] for name in types], delimiter)

        def add_lines(columns: Columns) -> None:
            nonlocal header
            write(header + csv_lines([columns[name] for name in types], delimiter))
            header = b""

        yield add_lines
        write(header)


def write_records(path: Path, records: Sequence[Any], columns: Sequence[str]) -> None:
    """A table has every field of the records, or `columns` if there is no record."""
    if form_of(path) not in TABLES:
        with open_text(path) as write:
            write(msgspec.json.Encoder().encode_lines(records))
        return
    rows = msgspec.to_builtins(records)
    names = list(dict.fromkeys(name for row in rows for name in row)) or columns
    table = {name: [row.get(name) for row in rows] for name in names}
    if form_of(path) == ".parquet":
        for name in table.keys() & TIMES:
            with suppress(msgspec.ValidationError):  # A kept field may have such a name.
                table[name] = msgspec.convert(table[name], list[datetime | None])
    elif "tags" in table:
        table["tags"] = list(map(_without_weights, table["tags"]))
    with open_table(path, dict.fromkeys(names)) as add:
        add(table)


def _without_weights(tags: object) -> object:
    """With their weights, a cluster's tags would be unreadable in a cell."""
    return [t["tag"] if type(t) is dict else t for t in tags] if type(tags) is list else tags


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
