"""Results as a table on a terminal, and as JSON Lines anywhere else."""

import sys
from collections.abc import Sequence
from typing import Any

import msgspec

from tagsim.terminal import printable

CLUSTER_NAME = "cluster_name"
"""A column beside `label`, once a cluster has been named. Users often keep a field `name`."""
_TEXTS = frozenset(
    {CLUSTER_NAME, "label", "tag", "since", "name", "alias", "reason", "change", "to"}
)


def show(records: Sequence[Any], columns: Sequence[str]) -> None:
    if sys.stdout.isatty():
        print_table(records, columns)
    else:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(records))
        sys.stdout.buffer.flush()


def print_table(records: Sequence[Any], columns: Sequence[str], stderr: bool = False) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in columns:
        table.add_column(name, justify="left" if name in _TEXTS else "right")
    for record in msgspec.to_builtins(records):
        table.add_row(*(Text(_cell(record[name])) for name in columns))
    Console(stderr=stderr).print(table)


def cluster_columns(clusters: Sequence[Any]) -> list[str]:
    """`name` and `pinned` are shown once someone has set one."""
    rows = msgspec.to_builtins(clusters)
    curated = [name for name in ("pinned", "name") if any(row[name] for row in rows)]
    return ["cluster", "size", "trend", *curated, "label"]


def _cell(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    return f"{value:.2f}" if isinstance(value, float) else printable(str(value))
