"""Records in, documents out."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from tagsim.batch import Batch, Rejection
from tagsim.inputs.options import InputOptions
from tagsim_core.tagsets import TagSets


class _Record(msgspec.Struct, gc=False):
    id: str | int | None = None
    tags: list[str] | None = None
    deleted: bool = False


class Decoder:
    def __init__(self, inputs: InputOptions) -> None:
        self._decode = msgspec.json.Decoder(_Record).decode

    def decode(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[bytes | None],
        place: Callable[[int], str],
    ) -> Batch:
        records, ids, rejections = [], [], []
        for index, (value, key) in enumerate(zip(values, keys, strict=True)):
            try:
                record = _Record(deleted=True) if value is None else self._decode(value)
                if record.id is None:
                    record.id = key.decode() if key else place(index)
                ids.append(str(record.id))
                records.append(record)
            except (ValueError, RecursionError) as error:
                rejections.append(Rejection(index, place(index), str(error)))
        tags = TagSets.of([record.tags or () for record in records])
        deleted = np.array([record.deleted for record in records], bool)
        return Batch.of(ids, tags, np.full(len(ids), np.nan), deleted, rejections)

    def decode_body(self, body: bytes, place: Callable[[int], str]) -> Batch:
        try:
            values = list(map(bytes, msgspec.json.decode(body, type=list[msgspec.Raw])))
        except (ValueError, RecursionError):
            values = body.splitlines()
        return self.decode(values, [None] * len(values), place)
