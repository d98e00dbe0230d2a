"""How each tag of a vocabulary is written."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from tagsim_core.arrays import Ints, padded
from tagsim_core.corpus.ragged import Ragged
from tagsim_core.kernels.text_bytes import lines, strings
from tagsim_core.texts import Texts


class Spellings:
    """By tag id, in UTF-8. Most tags are never shown, so a string is made only when it is read.

    It only grows, so any thread may read the tags that it knows of.
    """

    def __init__(self) -> None:
        self._lines = Ragged(0, 0, np.uint8)

    def __len__(self) -> int:
        return self._lines.length

    def __getitem__(self, tag: int | np.integer) -> str:
        start, stop = self._lines.bounds[tag : tag + 2].tolist()
        return str(self._lines.items[start:stop].data, "utf-8", "surrogatepass").strip()

    def __iter__(self) -> Iterator[str]:
        return iter(self.take(np.arange(len(self))))

    @property
    def size(self) -> int:
        """In bytes."""
        return self._lines.count_from(0)

    @property
    def lengths(self) -> Ints:
        return np.diff(self._lines.bounds[: len(self) + 1])

    def take(self, tags: Ints) -> list[str]:
        return list(map(str.strip, strings(self.texts(tags))))

    def texts(self, tags: Ints) -> Texts:
        """As they came, with any space around them."""
        items, bounds = self._lines.take(tags)
        return Texts(items.tobytes(), bounds[:-1], bounds[1:] - 1)

    def extend(self, texts: Texts) -> None:
        self._append(*lines(texts))

    def keeping(self, tags: Ints) -> "Spellings":
        kept = Spellings()
        kept._append(*self._lines.take(tags))
        return kept

    def copy(self) -> Self:
        """For reading. It shares the bytes."""
        same = copy(self)
        same._lines = self._lines.view()
        return same

    def _append(self, items: Ints, bounds: Ints) -> None:
        if (needed := len(self) + len(bounds)) > len(self._lines.bounds):
            self._lines.bounds = padded(self._lines.bounds, 2 * needed)
        self._lines.put(len(self), items, bounds)
