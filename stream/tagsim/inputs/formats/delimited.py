"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any, TypeAlias

from xxhash import xxh3_64_digest

from tagsim.errors import TagsimError
from tagsim.inputs.formats.columns import header_rank
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import ALL, DIGEST, Row, Table
from tagsim.inputs.limits import MAX_RECORD_BYTES, TOO_LARGE
from tagsim.inputs.options import FORMATS, InputOptions
from tagsim.inputs.validation.tags import Several

_Parsed: TypeAlias = tuple[int, list[str] | str]
"""A row's first line, and its cells or the reason why it has none."""

_DELIMITERS = ",;\t|"
TITLE_LINES = 50
_GIANT = '""stands in for a giant line, and makes the reader fail there\n'
_NULLS = {"NULL": "", "\\N": ""}


def delimited_table(stream: Stream, inputs: InputOptions) -> Table:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = stream.head_lines.splitlines()[:TITLE_LINES]
    texts = [line or "" for line in stream.decoded(lines, 1)] or [""]
    splits: dict[str, list[list[str]]] = {
        delimiter: [next(_reader([text], delimiter, False), []) for text in texts]
        for delimiter in _DELIMITERS
    }
    number, delimiter, header = likeliest_header(splits, inputs)
    if header_rank(header, inputs) is None and not _is_table(texts[number:], delimiter, header):
        raise TagsimError(
            f"{stream.name} is not a table: no line splits into the columns that the others have. "
            f"Export it as CSV, or as another of these: {', '.join(FORMATS)}."
        )
    return grid_table(stream.name, header, number, delimiter, _parsed(stream, delimiter))


def _is_table(lines: list[str], delimiter: str, header: list[str]) -> bool:
    """Whether most rows below a header have its width, but for a delimiter at their end."""
    rows = list(filter(any, _reader([f"{line}\n" for line in lines], delimiter, False)))
    if len(header) < 2:
        return not rows or " " not in "".join(header)
    rows = rows[:-1]  # The lines may end inside a cell.
    return 2 * sum(len(header) in (len(row), len(row) - (not row[-1])) for row in rows) >= len(rows)


def likeliest_header(
    splits: dict[str, list[list[str]]], inputs: InputOptions
) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the row that best names a column of tags.

    `splits` has the first rows as each delimiter cuts them.
    """
    ranked, widest = [], 0
    for number, rows in enumerate(zip(*splits.values(), strict=True), 1):
        trimmed = [[cell.strip() for cell in row] for row in rows]
        for delimiter, cells in zip(splits, trimmed, strict=True):
            rank, filled = header_rank(cells, inputs), sum(map(bool, cells))
            # Below rows as wide as itself, a word such as `keywords` is more likely a tag.
            if rank == 0 or (rank and filled > widest):
                ranked.append(((rank, filled < 2, number, -len(cells)), (number, delimiter, cells)))
        widest = max(widest, *(sum(map(bool, cells)) for cells in trimmed))
    return min(ranked, key=itemgetter(0))[1] if ranked else _first_full_row(splits)


def _first_full_row(splits: dict[str, list[list[str]]]) -> tuple[int, str, list[str]]:
    """A header without known names: the first row of the width that most rows agree on."""
    candidates = []
    for delimiter, rows in splits.items():
        filled = [(n, [cell.strip() for cell in row]) for n, row in enumerate(rows, 1) if any(row)]
        widths = Counter(len(cells) for _, cells in filled)
        for number, cells in filled:
            # Texts of several lines make other widths, so the first row needs few like it.
            share = widths[len(cells)] / len(filled)
            is_table = sum(map(bool, cells)) > 1 and (share > 0.5 or number == filled[0][0])
            order = (not is_table, number, -share, -len(cells))
            candidates.append((order, (number, delimiter, cells)))
    return min(candidates, key=itemgetter(0))[1] if candidates else (1, ",", [])


def grid_table(
    name: str,
    header: list[str],
    header_line: int,
    delimiter: str,
    blocks: Iterable[Sequence[_Parsed]],
) -> Table:
    """The table in rows of cells, of which those down to the header are left out."""
    return Table(name, header, partial(_read, blocks, header_line, delimiter, header))


def _reader(lines: Iterable[str], delimiter: str, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _read(
    blocks: Iterable[Sequence[_Parsed]],
    header_line: int,
    delimiter: str,
    header: list[str],
    names: Sequence[str],
) -> Iterator[list[Row]]:
    positions = [header.index(name.removesuffix(ALL)) for name in names if name != DIGEST]
    repeated = {
        index: [position for position, column in enumerate(header) if column + ALL == name]
        for index, name in enumerate(names)
        if name.endswith(ALL)
    }
    with_digest = DIGEST in names
    width, needed, nothing = len(header), max(positions) + 1, [None] * len(names)

    def misfit(cells: list[str] | str) -> str | None:
        if isinstance(cells, str):
            return cells
        if width == 1:
            cells[:] = [delimiter.join(cells)]
        elif len(cells) < needed or any(map(str.strip, cells[width:])):
            return f"expected {width} cells as in the header, got {len(cells)}"
        return None

    def chosen(numbers: list[int], grid: list[Any]) -> list[Row]:
        columns: list[Any] = [list(map(str.strip, map(itemgetter(at), grid))) for at in positions]
        columns = [map(_NULLS.get, column, column) for column in columns]
        for index, group in repeated.items():
            columns[index] = [_several(cells, group) for cells in grid]
        if with_digest:
            texts = map(str.encode, map(str.rstrip, map("\0".join, grid)))
            columns.append(map(xxh3_64_digest, texts))
        return list(zip(numbers, repeat(None), *columns))

    for block in blocks:
        numbers, grid = (list(map(itemgetter(at), block)) for at in (0, 1))
        are_whole = set(map(type, grid)) == {list} and set(map(len, grid)) == {width}
        are_data = are_whole and numbers[0] > header_line and header not in grid
        rejected: list[Row] = []
        if not (are_data and all(map(str.strip, map(itemgetter(0), grid)))):
            numbers, grid = [], []
            for number, cells in block:
                if number <= header_line or cells == header or not any(map(str.strip, cells)):
                    continue
                if (len(cells) != width or type(cells) is str) and (reason := misfit(cells)):
                    rejected.append((number, reason, *nothing))
                else:
                    numbers.append(number)
                    grid.append(cells)
        rows = chosen(numbers, grid)
        if rows or rejected or not block:
            yield sorted(rows + rejected, key=itemgetter(0)) if rejected else rows


def _several(cells: Sequence[str], positions: list[int]) -> object:
    """The filled cells of the columns that share a name."""
    texts = (cells[position].strip() for position in positions if position < len(cells))
    return Several.of(tuple(_NULLS.get(text, text) or None for text in texts))


def _parsed(stream: Stream, delimiter: str) -> Iterator[list[_Parsed]]:
    """A quoted cell may span lines, so a block's last lines may have to wait for the next."""
    lines: list[str] = []
    first = 1
    for block in chain(stream.text_lines(), [None]):
        lines += [line or _GIANT for line in block or ()]
        rows, done = _parse(lines, first, delimiter, more_to_come=block is not None)
        del lines[:done]
        first += done
        if rows:
            yield rows
        if block == []:
            yield []


def _parse(
    lines: list[str], first: int, delimiter: str, more_to_come: bool
) -> tuple[list[_Parsed], int]:
    """The rows in some lines, and how many lines they took."""
    with suppress(csv.Error):
        if len(grid := list(_reader(lines, delimiter))) == len(lines):
            return list(enumerate(grid, first)), len(lines)
    rows: list[_Parsed] = []
    done = 0
    while done < len(lines):
        start, reader = done, _reader(islice(lines, done, None), delimiter)
        try:
            for cells in reader:
                rows.append((first + done, cells))
                done = start + reader.line_num
        except csv.Error as error:
            unfinished = more_to_come and "end of data" in str(error)
            if unfinished and sum(map(len, lines[done:])) <= MAX_RECORD_BYTES:
                break
            # Only the first line is lost, not those that its open quote swallowed.
            rows.append((first + done, _misquoted(lines[done], delimiter)))
            done += 1
    return rows, done


def _misquoted(line: str, delimiter: str) -> list[str] | str:
    if line is _GIANT:
        return TOO_LARGE
    if delimiter == "\t":
        return line.split("\t")  # Most programs write TSV with no quoting at all.
    if delimiter != "|":
        line = line.replace('"|"', "|")  # YouTube's lists quote each tag, and not the cell.
    # The reader takes no spaces after a closing quote.
    try:
        return list(next(_reader([re.sub(rf'" +(?=[{delimiter}\r\n]|$)', '"', line)], delimiter)))
    except csv.Error:
        return "the row has a stray or unclosed quote"
