"""What a file's reader hands on, and how it is cut to size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tagsim.errors import TagsimError
from tagsim.inputs.decoding.byte_strings import ByteStrings
from tagsim.inputs.draft import Draft
from tagsim.inputs.mapping.shapes import Fields
from tagsim.inputs.validation.batch_builder import Place, Style
from tagsim.inputs.validation.cells import common_separator
from tagsim.inputs.validation.tags import Several

Block = TypeVar("Block", list[Any], ByteStrings)
Wanted: TypeAlias = Callable[[], int]

# A block is a bounded number of bytes, so this bounds the memory that large records take.
_MAX_BLOCKS = 16


@dataclass(frozen=True)
class Page:
    """The only line of a file, whose items are read as records of their own."""

    line: int
    hash: int
    items_before: int
    """How many of them earlier pieces held."""


@dataclass(frozen=True)
class Reading:
    """How a file's records are read."""

    style: Style
    fields: Fields | None
    """None while no record has been a document."""
    has_tags_field: bool
    """Whether the tags' field is known to be right, however few records fill it."""
    unseen: Sequence[tuple[str, str]] = ()
    """The field options that no record so far has a field for."""
    remarks: Sequence[str] = ()
    """For the run's summary."""


@dataclass(frozen=True)
class Piece:
    """Some consecutive records of a file."""

    draft: Draft
    place: Place
    reading: Reading
    fields: Callable[[], Sequence[str]]
    """The fields that the records have, to show if the options do not fit them."""
    content: Callable[[int], bytes]
    """What a record holds, whatever the options. It goes into the id of a record without one."""
    page: Page | None = None


def regrouped(blocks: Iterable[Block], wanted: Wanted) -> Iterator[Block]:
    """The same items, `wanted()` at a time. An empty block is a pause, and is passed on."""
    group, spanned = None, 0
    for block in blocks:
        start, group = 0, group or block[:0]
        spanned += 1
        while (stop := start + wanted() - len(group)) <= len(block):
            yield group + block[start:stop]
            group, start, spanned = block[:0], stop, 0
        group = group + block[start:] if group else block[start:]
        if group and (not block or spanned >= _MAX_BLOCKS):
            yield group
            group, spanned = None, 0
        if not block:
            yield block
    if group:
        yield group


def numbered(prefix: str, first: int) -> Place:
    return lambda index: f"{prefix}{first + index}"


def separator_in(draft: Draft, name: str, usual: str | None = None) -> str | None:
    """What separates tags in a file, to judge by its first piece, if it writes them as text."""
    values = [value for value in draft.tags or () if value]
    values = [part for value in values for part in (value if type(value) is Several else [value])]
    texts = [value for value in values if type(value) is str]
    lists = np.count_nonzero(draft.numbered.lengths) if draft.numbered else 0
    if 2 * len(texts) <= len(values) + lists:
        return usual
    try:
        return common_separator(texts, usual)
    except ValueError as error:
        raise TagsimError(f"In {name}, {error}.") from error
