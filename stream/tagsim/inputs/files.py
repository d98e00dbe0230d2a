"""Files in, batches out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tagsim.batch import Batch
from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE, Batcher
from tagsim.inputs.file_check import FileCheck
from tagsim.inputs.formats.pieces import Piece
from tagsim.inputs.formats.reader import read_pieces
from tagsim.inputs.formats.stream import Progress, open_stream
from tagsim.inputs.made_up_ids import FileIds
from tagsim.inputs.options import InputOptions
from tagsim.inputs.validation.batch_builder import BatchBuilder
from tagsim.inputs.validation.tags import listed
from tagsim.inputs.validation.times import DateOrderUnknown, column_format


def read_files(
    paths: Sequence[str], inputs: InputOptions, progress: Progress | None = None
) -> Iterator[Batch]:
    """Batches of `BATCH_SIZE` documents, whatever the formats. `-` is standard input.

    A batch is shorter only at the end and when a pipe pauses. One without documents carries
    rejections. `progress` is told of each further count of bytes read. Raises `TagsimError` for
    a fault of a whole file, which includes options that do not fit its records.
    """
    for path in paths:
        if path != "-" and (not Path(path).exists() or Path(path).is_dir()):
            raise TagsimError(f"There is no file {path}.")
    check = FileCheck(inputs)
    for batch in _batches(paths, inputs, progress or (lambda _: None), check):
        yield replace(batch, notes=check.new_notes())
    if notes := check.new_notes():
        yield replace(batch.part(0, 0), notes=notes)


def _batches(
    paths: Sequence[str], inputs: InputOptions, progress: Progress, check: FileCheck
) -> Iterator[Batch]:
    batcher, builder = Batcher(), BatchBuilder(inputs)

    def wanted() -> int:
        # A file is judged by its first piece, which must not depend on the files before it.
        return batcher.wanted() if check.has_begun else BATCH_SIZE

    for path in paths:
        name = "stdin" if path == "-" else _shown(path)
        ids = FileIds(name, _file_name(path))
        check.start(name)
        with open_stream(path, name, inputs, progress) as stream:
            for piece in _with_time_format(read_pieces(stream, inputs, wanted), name, inputs):
                if piece is None:
                    yield from batcher.flush()
                    continue
                made_up_id = partial(ids.next, piece)
                part = builder.assemble(piece.draft, piece.place, piece.reading.style, made_up_id)
                check.add(piece, part)
                yield from batcher.add(part)
    check.finish()
    yield from batcher.flush()


def _with_time_format(
    pieces: Iterable[Piece | None], name: str, inputs: InputOptions
) -> Iterator[Piece | None]:
    """Pieces wait while their dates leave open whether the day or the month comes first."""
    format, is_settled = inputs.time_format, bool(inputs.time_format)
    waiting: list[Piece] = []
    doubt = None
    for piece in pieces:
        if piece is None:
            if doubt:
                break
            yield None
            continue
        waiting.append(piece)
        if not is_settled and any(piece.draft.times or ()):
            try:
                format = column_format(_times(piece))
            except DateOrderUnknown as error:
                doubt = doubt or error
                if error.is_mixed:
                    break
            else:
                doubt = None if format else doubt
                is_settled = not doubt and format != ""
        while waiting and not doubt:
            ready = waiting.pop(0)
            style = replace(ready.reading.style, time_format=format)
            yield replace(ready, reading=replace(ready.reading, style=style))
    if doubt:
        raise TagsimError(f"In {name}, {doubt}.") from doubt


def _times(piece: Piece) -> list[Any]:
    """The values that show a format. A number in a plain record's `time` is an epoch time."""
    times, fields = piece.draft.times or [], piece.reading.fields
    is_plain = fields and fields.time == "time"
    return [time for time in times if type(time) is str] if is_plain else times


def read_labels(paths: Sequence[str], inputs: InputOptions, label_field: str) -> list[str | None]:
    """The label of each document that `read_files` gives. Of a list, the first item counts."""
    labels: list[str | None] = []
    for batch in read_files(paths, replace(inputs, label_field=label_field)):
        labels += [label[0] if label else None for label in listed(batch.documents.tags)]
    return labels


def _file_name(path: str) -> str:
    """The same for every spelling of a file's path, and for every pipe."""
    return _shown(Path(path).resolve().name) if path != "-" and Path(path).is_file() else "stdin"


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
