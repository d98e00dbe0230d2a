"""Reading back what `-o` wrote."""

import csv
import gzip
import io

import pyarrow.parquet as pq

from tests.support.processes import lines


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    if ".jsonl" in path.name:
        return lines(text)
    assert text.startswith("\ufeff")
    delimiter = "\t" if ".tsv" in path.name else ","
    file = io.StringIO(text[1:], newline="")
    return list(csv.DictReader(file, delimiter=delimiter, strict=True))
