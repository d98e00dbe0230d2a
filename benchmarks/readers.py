"""CPU time a document for each reader, on a small and a large file of made-up documents.

python benchmarks/readers.py [--rows 1000 1000000] [--only csv parquet] [--corpus FILE.jsonl]
"""

import argparse
import csv
import gzip
import json
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from tagsim.inputs.files import read_files
from tagsim.inputs.options import InputOptions
from tagsim.processes import keep_freed_memory, reduce_garbage_collection

Documents = Iterable[tuple[str, list[str]]]


def made_up(count: int) -> Documents:
    """One to five tags each, from a long-tailed vocabulary of 5,000."""
    rng = np.random.default_rng(0)
    names = [f"tag-{number}" for number in range(5000)]
    tags = iter((rng.zipf(1.2, 5 * count) % len(names)).tolist())
    for number, length in enumerate(rng.integers(1, 6, count).tolist()):
        yield f"d{number}", [names[tag] for tag in islice(tags, length)]


def json_lines(record: Callable[[str, list[str]], object], opener=open):
    def write(path: Path, documents: Documents) -> None:
        with opener(path, "wt") as file:
            file.writelines(json.dumps(record(id, tags)) + "\n" for id, tags in documents)

    return write


def table(header: list[str], rows: Callable[[str, list[str]], list[list[str]]]):
    def write(path: Path, documents: Documents) -> None:
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            writer.writerows(row for id, tags in documents for row in rows(id, tags))

    return write


def text(start: str, row: Callable[[str, list[str]], str], between: str, end: str):
    def write(path: Path, documents: Documents) -> None:
        path.write_text(start + between.join(row(id, tags) for id, tags in documents) + end)

    return write


def parquet(path: Path, documents: Documents) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    ids, tags = zip(*documents, strict=True)
    pq.write_table(pa.table({"id": ids, "tags": tags}), path)


def workbook(path: Path, documents: Documents) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["id", "tags"])
    for id, tags in documents:
        sheet.append([id, ", ".join(tags)])
    book.save(path)


def plain(id: str, tags: list[str]) -> dict:
    return {"id": id, "tags": tags}


def timed(id: str, tags: list[str]) -> dict:
    return plain(id, tags) | {"time": "2026-05-01T12:00:00Z"}


def sometimes_bad(id: str, tags: list[str]) -> object:
    return "not a document" if id.endswith("99") else plain(id, tags)


def nested(id: str, tags: list[str]) -> dict:
    return {"post": {"key": id, "topics": [{"name": tag} for tag in tags]}}


def bluesky_post(id: str, tags: list[str]) -> dict:
    facets = [{"features": [{"$type": "app.bsky.richtext.facet#tag", "tag": tag}]} for tag in tags]
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": id}
    commit["record"] = {"text": "Fresh from the oven", "facets": facets}
    return {"did": "did:plc:example", "time_us": 1777636800 * 10**6, "kind": "commit"} | {
        "commit": commit
    }


def change(id: str, tags: list[str]) -> dict:
    return {"op": "c", "before": None, "after": plain(id, tags), "source": {"ts_ms": 17776368e5}}


def bookmark(id: str, tags: list[str]) -> str:
    return f'<DT><A HREF="https://example.org/{id}" TAGS="{",".join(tags)}">A page</A>'


def post(id: str, tags: list[str]) -> str:
    return f'<row Id="{id}" PostTypeId="1" Tags="|{"|".join(tags)}|" />'


def tweet(id: str, tags: list[str]) -> dict:
    time = datetime.fromtimestamp(1777636800 + 7 * int(id[1:]), UTC).strftime("%a %b %d %T %z %Y")
    hashtags = [{"text": tag} for tag in tags]
    return {"tweet": {"id_str": id, "created_at": time, "entities": {"hashtags": hashtags}}}


def ris_entry(id: str, tags: list[str]) -> str:
    keywords = "".join(f"KW  - {tag}\n" for tag in tags)
    return f"TY  - JOUR\nID  - {id}\nTI  - A paper\n{keywords}ER  - \n"


def bibtex_entry(id: str, tags: list[str]) -> str:
    return f"@article{{{id},\n title = {{A {{P}}aper}},\n keywords = {{{', '.join(tags)}}}\n}}"


PATHS = InputOptions(id_field=("post.key",), tags_field=("post.topics[].name",))
NONE = InputOptions()
READERS = {
    "jsonl": (json_lines(plain), NONE),
    "jsonl-times": (json_lines(timed), NONE),
    "jsonl-1%-bad": (json_lines(sometimes_bad), NONE),
    "jsonl-gzip": (json_lines(plain, gzip.open), NONE),
    "json-array": (text("[", lambda *document: json.dumps(plain(*document)), ",", "]"), NONE),
    "paths": (json_lines(nested), PATHS),
    "jetstream": (json_lines(bluesky_post), InputOptions(source="jetstream")),
    "twitter": (json_lines(tweet), InputOptions(source="twitter")),
    "debezium": (json_lines(change), InputOptions(source="debezium")),
    "csv": (table(["id", "tags"], lambda id, tags: [[id, ", ".join(tags)]]), NONE),
    "csv-row-per-tag": (table(["id", "tag"], lambda id, tags: [[id, tag] for tag in tags]), NONE),
    "parquet": (parquet, NONE),
    "bookmarks": (text("<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>\n", bookmark, "\n", "</DL>"), NONE),
    "xml": (text("<posts>\n", post, "\n", "</posts>"), NONE),
    "workbook": (workbook, NONE),
    "ris": (text("", ris_entry, "\n", ""), NONE),
    "bibtex": (text("", bibtex_entry, "\n", ""), NONE),
}


def microseconds(path: Path, inputs: InputOptions) -> float:
    """The best of as many runs as fit into a second, so that no import counts."""

    def runs() -> Iterator[float]:
        deadline = time.process_time() + 1
        while (start := time.process_time()) < deadline:
            documents = sum(map(len, read_files([str(path)], inputs)))
            yield (time.process_time() - start) / documents * 1e6

    return min(runs())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=READERS, default=list(READERS))
    parser.add_argument("--corpus", type=Path, nargs="+", help="time these files instead")
    arguments = parser.parse_args()
    # As the command line does.
    keep_freed_memory()
    reduce_garbage_collection()
    if arguments.corpus:
        for path in arguments.corpus:
            print(f"{path.name}: {microseconds(path, NONE):.2f} µs a document")
        return
    print(f"{'µs a document':16}" + "".join(f"{rows:>12,}" for rows in arguments.rows))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "documents")
        for name in arguments.only:
            write, inputs = READERS[name]
            print(f"{name:16}", end="")
            for rows in arguments.rows:
                write(path, made_up(rows))
                print(f"{microseconds(path, inputs):12.2f}", end="", flush=True)
            print()


if __name__ == "__main__":
    main()
