"""Workbooks of Excel and LibreOffice."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from math import inf

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tagsim.errors import TagsimError
from tagsim.inputs.formats.columns import header_rank
from tagsim.inputs.formats.delimited import TITLE_LINES, grid_table, likeliest_header
from tagsim.inputs.formats.stream import Stream
from tagsim.inputs.formats.tables import Table
from tagsim.inputs.options import InputOptions

_MAX_BYTES = 2**28


def workbook_tables(stream: Stream, inputs: InputOptions) -> Iterator[Table]:
    """The sheet whose header best names the tags, and all sheets with the same header."""
    sheets, tables = _sheets(stream), {}
    for title, rows in sheets.items():
        number, _, header = likeliest_header({"": rows[:TITLE_LINES]}, inputs)
        name = f"{stream.name}[{title}]" if len(sheets) > 1 else stream.name
        tables[title] = grid_table(name, header, number, ",", [list(enumerate(rows, 1))])

    def rank(table: Table) -> float:
        return inf if (found := header_rank(table.header, inputs)) is None else found

    best = min(tables.values(), key=rank, default=None)
    others = [title for title, table in tables.items() if best and table.header != best.header]
    remarks = [f"Sheets with other columns were not read: {', '.join(others)}."] if others else []
    return (replace(t, remarks=remarks) for title, t in tables.items() if title not in others)


def _sheets(stream: Stream) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is shown and not empty."""
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(stream.whole(_MAX_BYTES, "save it as CSV")))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        raise TagsimError(
            f"{stream.name} is not a readable workbook ({error}). If it is an archive, unpack it."
        ) from error
    return {name: [list(map(_text, row)) for row in rows] for name, rows in sheets.items() if rows}


def _text(cell: object) -> str:
    """A cell as CSV would have it. A workbook keeps only 15 digits of a number."""
    return f"{cell:.15G}" if type(cell) is float else str(cell)
