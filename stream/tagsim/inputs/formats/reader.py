"""Telling a file's format, and handing it to the reader for that."""

import re
from collections.abc import Iterator
from itertools import chain

from tagsim.errors import TagsimError
from tagsim.inputs.formats.json_files import SCRIPT_START, read_json, read_json_lines
from tagsim.inputs.formats.json_text import is_json_lines
from tagsim.inputs.formats.pieces import Piece, Wanted
from tagsim.inputs.formats.stream import BINARY_FORMATS, Stream
from tagsim.inputs.formats.tables import read_table
from tagsim.inputs.options import InputOptions

_UNSUPPORTED = {
    b"mozLz40": "Firefox's compressed backup: choose Backup in its Library window to get JSON",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard: pipe it in with zstd -dc",
    b"Obj\x01": "an Avro container: convert it to JSON Lines or Parquet",
    b"SQLite format": "a database: export a table as CSV",
}
_BOOKMARKS = re.compile(rb"<!doctype netscape-bookmark|<html|<dl>", re.IGNORECASE)
_XML = re.compile(rb"<\?xml|<posts\b")
_RIS = re.compile(rb"^TY  - |^PMID- |^VR 1\.0\s+PT ", re.MULTILINE)
_BIBTEX = re.compile(rb"^@[A-Za-z]+ ?\{", re.MULTILINE)
_SPREAD_OUT_JSON = re.compile(rb"\[\s*[{\]]|\{\s*\n")


def read_pieces(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    """A file's records, `wanted()` at a time. None marks a pause in a pipe."""
    if not stream.head.strip() and stream.head_is_all:
        return iter(())
    match inputs.format or _format_of(stream):
        case "jsonl":
            return read_json_lines(stream, inputs, wanted)
        case "json":
            return read_json(stream, inputs, wanted)
        case "parquet":
            from tagsim.inputs.formats.parquet import read_parquet

            return read_parquet(stream, inputs, wanted)
        case "bookmarks":
            from tagsim.inputs.formats.bookmarks import bookmarks_table

            return read_table(bookmarks_table(stream), inputs, wanted)
        case "xml":
            from tagsim.inputs.formats.xml_rows import xml_table

            return read_table(xml_table(stream), inputs, wanted)
        case "workbook":
            from tagsim.inputs.formats.workbooks import workbook_tables

            tables = workbook_tables(stream, inputs)
            return chain.from_iterable(read_table(table, inputs, wanted) for table in tables)
        case "ris":
            from tagsim.inputs.formats.references import ris_table

            return read_table(ris_table(stream, inputs), inputs, wanted)
        case "bibtex":
            from tagsim.inputs.formats.references import bibtex_table

            return read_table(bibtex_table(stream, inputs), inputs, wanted)
        case _:
            from tagsim.inputs.formats.delimited import delimited_table

            return read_table(delimited_table(stream, inputs), inputs, wanted)


def _format_of(stream: Stream) -> str:
    """The content decides, and the name only where the content could be either."""
    head = stream.head.lstrip()
    for magic, format in BINARY_FORMATS.items():
        if head.startswith(magic):
            return format
    for magic, advice in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise TagsimError(f"{stream.name} is {advice}.")
    if SCRIPT_START.match(head):
        return "json"
    if head.startswith(b"{") and b"}\r{" in head:
        return "json"  # To its reader, a carriage return is space between values.
    if is_json_lines(stream.head_lines) and b'"' in head and b"\0" not in head[:4]:
        return "jsonl"
    if b"\0" in head[:16]:
        raise TagsimError(
            f"{stream.name} is not UTF-8 text. Name its encoding, such as --encoding utf-16 for "
            "what Windows calls Unicode."
        )
    if stream.suffix in (".csv", ".tsv"):
        return "csv"
    if stream.suffix in (".jsonl", ".ndjson") and not _SPREAD_OUT_JSON.match(head):
        return "jsonl"
    if head.startswith((b"[", b"{")):
        # An endless first line is far more often one bad record than a whole file.
        return "jsonl" if head[:1] == b"{" and b"\n" not in head and not stream.suffix else "json"
    if head.startswith(b"<") and _BOOKMARKS.search(head):
        return "bookmarks"
    if _XML.match(head):
        return "xml"
    if stream.suffix == ".ris" or _RIS.search(head[:2000]):
        return "ris"
    if stream.suffix in (".bib", ".bibtex") or _BIBTEX.search(head[:2000]):
        return "bibtex"
    return "jsonl" if stream.suffix == ".json" else "csv"
