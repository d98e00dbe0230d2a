"""Writing Parquet whose column types are known only once all rows have come."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagsim.files.csv_text import as_text
from tagsim.files.output_files import Write, open_output

GROUP_BYTES = 2**25
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_MISFITS = (pa.ArrowException, OverflowError)


@contextmanager
def open_parquet(
    path: Path, types: Mapping[str, type | None], *, live: bool
) -> Iterator[Callable[[Mapping[str, list[Any]]], None]]:
    """The file is replaced when the block ends. A `live` one gets its rows after an error too."""
    failure = None
    with TemporaryFile() as spool, open_output(path) as write:
        table = _Table(spool, types)
        try:
            yield table.add
        except BaseException as error:
            if not (live and table.parts):
                raise
            failure = error
        table.write(write)
    if failure:
        raise failure


class _Table:
    """Rows that wait in a temporary file. A column of values that share no type becomes text."""

    def __init__(self, spool: IO[bytes], types: Mapping[str, type | None]) -> None:
        self._spool, self.parts = spool, 0
        self._given = {name: kind and _TYPES[kind] for name, kind in types.items()}
        self._types = {name: kind or pa.null() for name, kind in self._given.items()}

    def add(self, columns: Mapping[str, list[Any]]) -> None:
        arrays = [_array(columns[name], kind) for name, kind in self._given.items()]
        for name, array in zip(self._given, arrays, strict=True):
            self._types[name] = _common(self._types[name], array.type)
        pickle.dump(arrays, self._spool, pickle.HIGHEST_PROTOCOL)
        self.parts += 1

    def write(self, write: Write) -> None:
        schema = pa.schema(self._types)
        self._spool.seek(0)
        with pq.ParquetWriter(SimpleNamespace(write=write, closed=False), schema) as writer:
            group, size = [], 0
            for left in reversed(range(self.parts)):
                arrays = map(_converted, pickle.load(self._spool), schema.types)
                group.append(pa.record_batch(list(arrays), schema=schema))
                size += group[-1].nbytes
                if size > GROUP_BYTES or not left:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0


def _array(values: list[Any], kind: Any) -> Any:
    try:
        array = pa.array(values, kind)
    except _MISFITS:
        return _texts(values)
    # Parquet has no type for an empty object.
    return _texts(values) if "struct<>" in str(array.type) else array


def _common(one: Any, other: Any) -> Any:
    try:
        schemas = [pa.schema({"": one}), pa.schema({"": other})]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _MISFITS:
        return pa.string()


def _converted(array: Any, kind: Any) -> Any:
    if array.type == kind:
        return array
    return _texts(array.to_pylist()) if kind == pa.string() else pa.array(array.to_pylist(), kind)


def _texts(values: list[Any]) -> Any:
    return pa.array(list(map(as_text, values)), pa.string())
