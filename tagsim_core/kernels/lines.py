"""Columns of text into lines, with no Python object for any line."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import cast

import numpy as np

from tagsim_core.arrays import Ints, Keys
from tagsim_core.kernels.jit import kernel
from tagsim_core.texts import Texts

WORD = 8
# More than a word, because an array of one word has another type, and would be compiled for.
SPARE = 2 * WORD


def side_by_side(columns: Sequence[Texts | bytes], rows: int) -> Texts:
    """Each row's strings joined. A column of `bytes` is the same in every row.

    >>> list(side_by_side([Texts.of(["a", "bc"]), b"=", Texts.of(["1", ""])], 2))
    ['a=1', 'bc=']
    """
    columns = [
        part
        for is_constant, group in groupby(columns, lambda column: isinstance(column, bytes))
        for part in ([b"".join(cast(Iterable[bytes], group))] if is_constant else group)
    ]
    starts, lengths = np.empty((2, len(columns), rows), np.int64)
    buffers, offset = [], 0
    for at, column in enumerate(columns):
        if isinstance(column, bytes):
            starts[at], lengths[at] = offset, len(column)
        else:
            starts[at], lengths[at] = offset + column.starts, column.lengths
        buffers.append(column if isinstance(column, bytes) else column.data)
        offset += len(buffers[-1])
    bounds = np.append(0, lengths.sum(axis=0).cumsum())
    source, target = b"".join([*buffers, bytes(SPARE)]), np.empty(bounds[-1] + SPARE, np.uint8)
    _copy(words_in(source), starts, lengths, words_in(target.data))
    return Texts.adjacent(target[:-SPARE].tobytes(), bounds)


def words_in(data: bytes | memoryview) -> Keys:
    """The word that starts at each byte."""
    return np.ndarray(len(data) - WORD + 1, np.uint64, data, strides=(1,))


@kernel
def _copy(source: Keys, starts: Ints, lengths: Ints, target: Keys) -> None:
    """In whole words. The next string overwrites what a word copied too much."""
    end = 0
    for row in range(starts.shape[1]):
        for column in range(starts.shape[0]):
            start, length = starts[column, row], lengths[column, row]
            for at in range(0, length, WORD):
                target[np.uintp(end + at)] = source[np.uintp(start + at)]
            end += length
