"""How a command that lists things writes them: `@output_option`, and then `write_rows`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from tagsim.files.output_files import check_outputs, is_terminal
from tagsim.files.table_files import check_form, write_records
from tagsim.tables import CLUSTER_NAME, print_table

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


def with_names(rows: list[dict[str, Any]], clusters: Sequence[Any]) -> list[dict[str, Any]]:
    """Once a cluster has been named, each row has its cluster's name after its `label`."""
    if not (names := {one["cluster"]: one["name"] for one in clusters if one["name"]}):
        return rows

    def named(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for field, value in row.items():
            yield field, value
            if field == "label":
                yield CLUSTER_NAME, names.get(row["cluster"])

    return [dict(named(row)) for row in rows]
