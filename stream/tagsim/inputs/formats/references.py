"""Bibliographies in BibTeX, RIS, and the similar formats of PubMed and Web of Science."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import rispy
from bibtexparser.entrypoint import parse_string
from bibtexparser.model import Entry, ParsingFailedBlock
from pylatexenc.latex2text import LatexNodes2Text

from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import Record, Row, Table
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.tags import Several

_MAX_BYTES = 2**29
_FIRST_CODE = re.compile(r"^(?:TY  -|PMID-|PT (?=[A-Z]$))", re.MULTILINE)
_CODED_LINES = re.compile(r"^([A-Z][A-Z\d]{1,3})(?: *-)? (.*(?:\n   .*)*)", re.MULTILINE)
_RIS_SYNONYMS = {"primary_title": "title", "notes_abstract": "abstract", "publication_year": "date"}
_BIBTEX_TAGS = ("author_keywords", "keywords", "keyword", "tags", "mendeley-tags")
_VERBATIM = ("id", "url", "doi", "file")
_KEYWORDS = re.compile("keyword|tags|groups")
# In LaTeX these begin a comment and a table's cell, but exports mean them as they are.
_BARE_SIGNS = re.compile(r"(?<!\\)[%&]")
_LATEX = LatexNodes2Text()

# What they would log is reported as rejections.
for library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


def ris_table(stream: Stream, inputs: InputOptions) -> Table:
    """A field goes by its code, such as `TI`, and a usual one also by its name, `title`."""
    text = stream.text(_MAX_BYTES)
    code = first[0] if (first := _FIRST_CODE.search(text)) else "TY  -"
    fields_of = {"TY  -": _ris_fields, "PMID-": _pubmed_fields, "PT ": _web_of_science_fields}[code]
    before, *entries = re.split(f"^(?={code})", text, flags=re.MULTILINE)
    records: list[Record] = []
    line = 1 + before.count("\n")
    for entry in entries:
        records.append((line, *fields_of(entry, inputs)))
        line += entry.count("\n")
    _identify([fields for _, _, fields in records])
    return Table.of_records(stream.name, records, inputs.separator)


def _identify(entries: list[dict[str, Any]]) -> None:
    """Databases make keys from the author and the year, and link chapters to their book.

    So an id that repeats is another paper's, and no edit.
    """
    seen = set()
    for fields in entries:
        id = fields.get("id") or fields.get("doi") or fields.get("url")
        fields["id"] = None if id in seen else id
        seen.add(id)


def _ris_fields(entry: str, inputs: InputOptions) -> tuple[str | None, dict[str, Any]]:
    try:
        # rispy would drop an entry that lacks its last line.
        fields = rispy.loads(f"{entry.rstrip()}\nER  - \n")[0]
    except (KeyError, TypeError):
        return "the entry is not valid RIS", {}
    fields = fields.pop("unknown_tag", {}) | fields
    fields = {new: fields[old] for old, new in _RIS_SYNONYMS.items() if old in fields} | fields
    fields["keywords"] = _keywords(fields.get("keywords", []), inputs)
    fields["url"] = fields.get("urls", [None])[0]
    fields["date"] = fields.get("date", "").rstrip("/")
    codes = {code: fields[name] for code, name in rispy.TAG_KEY_MAPPING.items() if name in fields}
    return None, fields | codes


def _coded_fields(entry: str, lists: Sequence[str]) -> dict[str, Any]:
    """Each code's text, or all its texts if it is in `lists`. An indented line goes on with one."""
    found: dict[str, list[str]] = {code: [] for code in lists}
    for code, text in _CODED_LINES.findall(entry):
        found.setdefault(code, []).append(" ".join(text.split()))
    fields = {code: texts if code in lists else "; ".join(texts) for code, texts in found.items()}
    return fields | {"title": fields.get("TI"), "abstract": fields.get("AB")}


def _pubmed_fields(entry: str, _: InputOptions) -> tuple[None, dict[str, Any]]:
    fields = _coded_fields(entry, ("OT", "MH"))
    # A MeSH heading has its qualifiers after slashes, and a star if it is a main topic.
    fields["MH"] = [heading.partition("/")[0].lstrip("*") for heading in fields["MH"]]
    fields["OT"] = [keyword.lstrip("*") for keyword in fields["OT"]]
    keywords = fields["OT"] + fields["MH"]
    return None, fields | {
        "id": fields.get("PMID"),
        "keywords": keywords,
        "date": fields.get("EDAT"),
    }


def _web_of_science_fields(entry: str, _: InputOptions) -> tuple[None, dict[str, Any]]:
    fields = _coded_fields(entry, ("DE", "ID"))
    for code in "DE", "ID":
        fields[code] = [keyword for text in fields[code] for keyword in text.split("; ")]
    return None, fields | {"id": fields.get("UT"), "keywords": fields["DE"] + fields["ID"]}


def bibtex_table(stream: Stream, inputs: InputOptions) -> Table:
    """An entry's key is its `id`."""
    records: list[Record] = []
    for block in parse_string(stream.text(_MAX_BYTES)).blocks:
        line = (block.start_line or 0) + 1
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        if isinstance(entry, Entry):
            fields = {field.key.lower(): field.value for field in entry.fields}
            if not inputs.tags_field:
                # Each publisher has its own name for them.
                fields["keywords"] = [fields.pop(name) for name in _BIBTEX_TAGS if name in fields]
            records.append((line, None, fields | {"id": entry.key}))
        elif entry is None:
            records.append((line, "the entry is not valid BibTeX", {}))
    _identify([fields for _, _, fields in records])
    table = Table.of_records(stream.name, records, inputs.separator)

    def read(names: Sequence[str]) -> Iterator[list[Row]]:
        # LaTeX is slow to read, so only the chosen fields are.
        value = partial(_bibtex_value, inputs)
        for rows in table.read(names):
            yield [(line, reason, *map(value, names, cells)) for line, reason, *cells in rows]

    return replace(table, read=read)


def _bibtex_value(inputs: InputOptions, name: str, value: object) -> object:
    if type(value) is list:
        return Several(_bibtex_value(inputs, name, part) for part in value)
    if type(value) is not str or name in _VERBATIM:
        return value
    text = value.removeprefix('"').removesuffix('"')
    if "\\" in text or "{" in text:
        text = _LATEX.latex_to_text(_BARE_SIGNS.sub(r"\\\g<0>", text))
    text = " ".join(text.split())
    return _keywords([text], inputs) if _KEYWORDS.search(name) else text


def _keywords(lines: list[str], inputs: InputOptions) -> list[str] | str:
    """Each entry is judged alone, since a bibliography is gathered from many publishers."""
    if inputs.separator:
        return inputs.separator.join(lines)
    if inputs.separator is None:
        mark = "," if len(lines) == 1 and ";" not in lines[0] else ";"
        lines = [keyword.strip() for line in lines for keyword in line.split(mark)]
    return list(filter(None, lines))
