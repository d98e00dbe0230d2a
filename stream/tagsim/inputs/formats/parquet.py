"""Parquet, as a table or, where paths lead into its columns, as records."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC
from functools import cache, partial
from itertools import count, repeat
from math import isnan
from typing import Any

from xxhash import xxh3_64

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.formats.columns import find
from tagsim.inputs.formats.pieces import Piece, Wanted, numbered, regrouped
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import DIGEST, Row, Table, read_table
from tagsim.inputs.formats.usual_fields import UsualFields
from tagsim.inputs.mapping.mapper import Mapping
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.mapping_check import paths_in

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise TagsimError("Parquet needs, in tagsim's source: pip install '.[parquet]'") from error

_MAX_PIPED_BYTES = 2**30


def read_parquet(stream: Stream, inputs: InputOptions, wanted: Wanted) -> Iterator[Piece | None]:
    try:
        # The index is at the end, so a pipe has to be held whole.
        source = stream.path or pa.py_buffer(stream.whole(_MAX_PIPED_BYTES, "name the file"))
        digest = cache(partial(_digest, source))
        with pq.ParquetFile(source) as file:
            header = file.schema_arrow.names
            kept = {find(header, name) for name in inputs.keep_fields}
            if _names_only_columns(header, inputs):
                table = Table(
                    stream.name, header, partial(_rows, file, stream, digest, kept), mark="#"
                )
                yield from read_table(table, inputs, wanted)
            else:
                yield from _mapped(file, stream, digest, inputs, wanted)
    except (pa.ArrowException, KeyError, OSError, OverflowError, ValueError) as error:
        raise TagsimError(f"{stream.name} is not readable as Parquet: {error}") from error


def _digest(source: Any) -> bytes:
    """A hash of the whole file. It serves for each row, since a Parquet file cannot grow."""
    hasher = xxh3_64()
    with pa.input_stream(source, compression=None) as file:
        while chunk := file.read(2**20):
            hasher.update(chunk)
    return hasher.digest()


def _names_only_columns(header: Sequence[str], inputs: InputOptions) -> bool:
    if inputs.source or inputs.records_field:
        return False
    return all(path.isidentifier() or find(header, path) for _, path in inputs.named_paths)


def _batches(file: Any, stream: Stream, names: Sequence[str] | None) -> Iterator[Any]:
    for batch in file.iter_batches(BATCH_SIZE, columns=names, use_threads=False):
        stream.advance(batch.num_rows / file.metadata.num_rows)
        yield batch


def _values(column: Any, is_kept: bool) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        # Python's own times hold no nanoseconds, and are slow to make.
        column = column.cast(pa.timestamp("us"), safe=False)
        if is_kept:
            return [time and time.replace(tzinfo=UTC) for time in column.to_pylist()]
        return [
            None if time is None else time / 1e6 for time in column.cast(pa.int64()).to_pylist()
        ]
    values: list[Any] = column.to_pylist()
    return list(map(_unfloated, values)) if pa.types.is_floating(column.type) else values


def _unfloated(number: float | None) -> float | None:
    """pandas turns a column of integers into floats once it has a gap."""
    if number is None or isnan(number):
        return None
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _rows(
    file: Any,
    stream: Stream,
    digest: Callable[[], bytes],
    kept: set[str | None],
    names: Sequence[str],
) -> Iterator[list[Row]]:
    first, last = 1, [repeat(digest())] if DIGEST in names else []
    names = [name for name in names if name != DIGEST]
    for batch in _batches(file, stream, names):
        columns = [_values(batch[name], name in kept) for name in names]
        yield list(zip(count(first), repeat(None), *columns, *last))
        first += batch.num_rows


def _mapped(
    file: Any, stream: Stream, digest: Callable[[], bytes], inputs: InputOptions, wanted: Wanted
) -> Iterator[Piece]:
    first = 1
    blocks = (
        [
            dict(zip(batch.schema.names, row, strict=True))
            for row in zip(
                *(_values(batch[n], n in inputs.keep_fields) for n in batch.schema.names),
                strict=True,
            )
        ]
        for batch in _batches(file, stream, None)
    )
    for records in regrouped(blocks, wanted):
        if first == 1:
            usual = UsualFields.of(stream.name, records, inputs)
            mapping = Mapping(inputs, usual.fields)
        draft = mapping.draft(records)
        mapping.identify(draft, None)
        place = numbered(f"{stream.name}#", first)
        reading = usual.reading(mapping, inputs, inputs.separator)
        yield Piece(draft, place, reading, partial(paths_in, records), lambda _: digest())
        first += len(records)
