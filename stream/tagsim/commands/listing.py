"""How a command that lists things writes them: `@output_option`, and then `write_rows`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tagsim.files.output_files import check_outputs, is_terminal
from tagsim.files.table_files import check_form, write_records
from tagsim.tables import print_table

FORMS = "A .jsonl, .csv, .tsv or .parquet file. Text may end in .gz."


class OutputFile(click.Path):
    """A file whose form can be written, which is checked before any work is done."""

    def __init__(self, *, tables: bool = True) -> None:
        self._tables = tables
        super().__init__(dir_okay=False, writable=True, allow_dash=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            check_form(Path(value), tables=self._tables)
        except ValueError as error:
            self.fail(str(error), param, ctx)
        return super().convert(value, param, ctx)


# Never from the environment or --config, whose `output` names the assignments of `tagsim cluster`.
output_option = click.option("-o", "--output", type=OutputFile(), default="-", help=FORMS)


def write_rows(
    rows: Sequence[Any], columns: Sequence[str], output: Path, state: Path | None
) -> None:
    """A terminal gets `columns`, and a file or a pipe every field. `state` is never written to."""
    check_outputs([output], [], state)
    if not is_terminal(output):
        write_records(output, rows, columns)
    elif rows:
        print_table(rows, columns)
