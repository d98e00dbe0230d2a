"""Columns whose rows are lists of numbers, or strings."""

from copy import copy
from typing import Self

import numpy as np

from tagsim_core.arrays import Ints
from tagsim_core.kernels.incidence import runs, translate
from tagsim_core.texts import Texts


class Ragged:
    """Row `i` is `items[bounds[i]:bounds[i + 1]]`. A row that was never put is empty."""

    def __init__(self, rows: int, items: int, dtype: type = np.int32) -> None:
        self.bounds = np.zeros(rows + 1, np.int32)
        self.items: Ints = np.zeros(items, dtype)
        self.length = 0
        """Just past the last row that was put."""
        self._is_viewed = False

    def view(self) -> Self:
        """The rows so far, for reading in any thread. It shares their memory."""
        self._is_viewed = True
        return copy(self)

    def put(self, first: int, items: Ints, bounds: Ints) -> None:
        """Set the rows from `first` on, which come after all that were put before."""
        used = int(self.bounds[self.length])
        if used + len(items) > len(self.items):
            self.items = self._copied(2 * used + len(items))
        self.items[used : used + len(items)] = items
        self.bounds[self.length : first] = used
        self.length = first + len(bounds) - 1
        self.bounds[first : self.length + 1] = used + bounds

    def take(self, rows: Ints, longest: int | Ints = 2**30) -> tuple[Ints, Ints]:
        """The items of these rows, and their bounds."""
        return runs(self.items, self.bounds, rows, longest)

    def lengths(self, rows: Ints) -> Ints:
        lengths: Ints = self.bounds[rows + 1] - self.bounds[rows]
        return lengths * (rows < self.length)

    def count_from(self, row: int) -> int:
        return int(self.bounds[self.length] - self.bounds[min(row, self.length)])

    def renumber(self, new_ids: Ints) -> None:
        """Item `i` becomes `new_ids[i]`, where -1 forgets it."""
        # In place if possible, since fresh memory costs several times as much as the work.
        items = np.zeros(len(self.items), self.items.dtype) if self._is_viewed else self.items
        translate(self.items[: self.bounds[self.length]], new_ids, items)
        self.items, self._is_viewed = items, False

    def _copied(self, room: int) -> Ints:
        items, used = np.zeros(room, self.items.dtype), self.bounds[self.length]
        items[:used] = self.items[:used]
        return items


class TextColumn(Ragged):
    """Each row is a string in UTF-8."""

    def __init__(self, rows: int) -> None:
        super().__init__(rows, 0, np.uint8)

    def put_texts(self, first: int, texts: Texts | None) -> None:
        if texts:
            texts = texts.packed()
            self.put(first, np.frombuffer(texts.data, np.uint8), np.append(0, texts.stops))

    def texts(self, rows: Ints, longest: int | Ints = 2**30) -> Texts:
        put = rows < self.length
        items, bounds = self.take(rows * put, longest * put)
        return Texts.adjacent(items.tobytes(), bounds)
