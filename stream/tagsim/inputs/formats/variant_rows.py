"""Shops list a product's variants in further rows, with its id and no tags. They are no edits."""

from collections import deque

import numpy as np

from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.draft import Draft
from tagsim.inputs.formats.layout import is_id
from tagsim_core.arrays import Ints

_REMEMBERED_IDS = 1_000_000
"""At least so many, and at most twice as many, so that an endless table takes bounded memory."""


class VariantRows:
    """Marks as skipped the blank rows whose id an earlier row has."""

    def __init__(self) -> None:
        # Hashes wait in arrays until a blank row asks for them, which in most tables none does.
        self._waiting: deque[Ints] = deque(maxlen=_REMEMBERED_IDS // BATCH_SIZE)
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def skip(self, draft: Draft) -> None:
        ids, absent = draft.ids or [], [None] * draft.size
        hashes = list(map(hash, map(str, ids)))
        if all(draft.tags or absent):
            self._waiting.append(np.array(hashes, np.int64))
            return
        while self._waiting:
            self._newer.update(self._waiting.pop().tolist())
        if len(self._newer) > _REMEMBERED_IDS:
            self._older, self._newer = self._newer, set()
        rows = zip(ids, hashes, draft.tags or absent, draft.texts or absent, strict=True)
        for row, (id, key, tags, text) in enumerate(rows):
            if row in draft.faults or not is_id(id):
                continue
            if (key in self._newer or key in self._older) and _is_blank(tags) and _is_blank(text):
                draft.skips.add(row)
            self._newer.add(key)


def _is_blank(cell: object) -> bool:
    """In Parquet, an empty list says that there are no tags, and null says nothing."""
    return cell in (None, "") or (isinstance(cell, list) and bool(cell) and not any(cell))
