"""Which tags each group of documents holds."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from tagsim_core.arrays import Flags, Floats, Ints, Places, unsigned
from tagsim_core.kernels.jit import kernel


class GroupTags:
    """A cell is one tag of one group. An entry is one tag of one document."""

    def __init__(self, documents: csr_array, groups: Ints, count: int) -> None:
        """Documents of group -1 are skipped."""
        # NumPy sorts short integers by radix.
        order = np.argsort(groups.astype(np.min_scalar_type(-count - 1)), kind="stable")
        self._members = order, np.searchsorted(groups[order], np.arange(count + 1))
        self._count, last = count, np.full(documents.shape[1], -1, np.int32)
        found = np.empty((4, documents.nnz), np.intp)
        held = unsigned(documents.indptr), unsigned(documents.indices)
        cells, entries = _number(held, self._members, last, found)
        self.groups, self.tags = found[:2, :cells]
        """By cell."""
        self.rows, self.cells = found[2:, :entries]
        """By entry."""

    @property
    def members(self) -> list[Ints]:
        """The rows of each group's documents."""
        order, bounds = self._members
        return [order[start:stop] for start, stop in pairwise(bounds.tolist())]

    def sums(self, values: Floats | Ints) -> Floats:
        """By cell: the sum of these values of the documents that hold it."""
        return np.bincount(self.cells, values.astype(float)[self.rows]).astype(float, copy=False)

    def by_group(self, values: Floats | Flags) -> Floats:
        """The sum of these values of each group's cells."""
        return np.bincount(self.groups, values, self._count).astype(float, copy=False)

    def highest(self, values: Floats, most: int) -> Ints:
        """A row for each group: its cells by falling value above 0, then by tag, and then -1."""
        top = np.full((self._count, most), -1)
        _highest(self.groups, self.tags, values, top, np.zeros(top.shape))
        return top

    def table(self, top: Ints, values: Floats, documents: int) -> Floats:
        """A row for each document: its group's `values`, where it holds that cell of `top`."""
        columns = np.full(len(self.tags) + 1, -1)
        columns[top] = np.arange(top.shape[1])
        entries = np.flatnonzero(columns[self.cells] >= 0)
        cells, table = self.cells[entries], np.zeros((documents, top.shape[1]))
        table[self.rows[entries], columns[cells]] = values[self.groups[cells], columns[cells]]
        return table


@kernel
def _number(
    documents: tuple[Places, Places], members: tuple[Ints, Ints], last: Ints, found: Ints
) -> tuple[int, int]:
    """`last` has each tag's latest cell. Returns the numbers of cells and of entries."""
    (starts, held), (order, bounds) = documents, members
    groups, tags, rows, cells = found[0], found[1], found[2], found[3]
    entry = count = 0
    for group in range(len(bounds) - 1):
        first = count
        for row in order[bounds[group] : bounds[group + 1]]:
            for at in range(starts[row], starts[row + 1]):
                # A new cell is written either way, because a branch is often mispredicted.
                tag = held[at]
                groups[count], tags[count], new = group, tag, last[tag] < first
                rows[entry], cells[entry] = row, count if new else last[tag]
                last[tag] = cells[entry]
                entry, count = entry + 1, count + new
    return count, entry


@kernel
def _highest(groups: Ints, tags: Ints, values: Floats, top: Ints, tops: Floats) -> None:
    most = top.shape[1]
    for cell in range(len(groups)):
        group, value, place = groups[cell], values[cell], most
        while place > 0 and value > 0 and value >= tops[group, place - 1]:
            if value == tops[group, place - 1] and tags[cell] > tags[top[group, place - 1]]:
                break
            place -= 1
            if place + 1 < most:
                top[group, place + 1] = top[group, place]
                tops[group, place + 1] = tops[group, place]
            top[group, place], tops[group, place] = cell, value
