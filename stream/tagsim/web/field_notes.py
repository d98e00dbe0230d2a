"""The docstrings of records' fields, which Python keeps only in the source."""

import ast
from collections.abc import Iterator
from functools import cache
from inspect import cleandoc, getsource
from itertools import pairwise
from typing import Any

import msgspec
from msgspec.inspect import Field, Type, multi_type_info


@cache
def field_notes(*types: Any) -> dict[str, dict[str, str]]:
    """By the name of each record in these types, and then by its fields' names."""
    records = {record.__name__: record for record in _records(multi_type_info(types))}
    return {
        name: {field: note for base in record.__mro__[::-1] for field, note in _own_notes(base)}
        for name, record in records.items()
    }


def _records(part: Any) -> Iterator[type]:
    if hasattr(part, "fields"):
        yield part.cls
    if isinstance(part, Type | Field):
        part = msgspec.structs.astuple(part)
    if isinstance(part, tuple):
        for inner in part:
            yield from _records(inner)


def _own_notes(record: type) -> Iterator[tuple[str, str]]:
    if not record.__module__.startswith("tagsim"):
        return
    [definition] = ast.parse(getsource(record)).body
    for statements in pairwise(ast.iter_child_nodes(definition)):
        match statements:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(note))):
                yield name, cleandoc(note)
