"""Finding the list of records in an object that only wraps it."""

from collections.abc import Iterator
from typing import Any

from tagsim.inputs.formats.columns import header_rank
from tagsim.inputs.formats.usual_fields import field_names
from tagsim.inputs.mapping.mapper import Mapping
from tagsim.inputs.mapping.paths import compile_path, quoted_name
from tagsim.inputs.options import InputOptions

ITEMS_JUDGED = 100
_WRAPPER_DEPTH = 3


def records_path(values: list[Any], inputs: InputOptions) -> str | None:
    """Where these objects keep their records, if they only wrap them, as an API's answers do."""
    mapping = Mapping(inputs)
    if mapping.records:
        pages = compile_path(mapping.records)(values)
        return mapping.records if all(type(page) is list for page in pages) else None
    outer = mapping.draft(values)
    if any(any(column or ()) for column in (outer.ids, outer.tags, outer.texts)):
        return None
    lists = [found for value in values for found in _lists(value, "@", _WRAPPER_DEPTH)]
    paths = {path for path, items in lists if any(mapping.draft(items[:ITEMS_JUDGED]).tags or ())}
    if not paths and header_rank(field_names(values), inputs) is None:
        paths = {p for p, items in lists if header_rank(field_names(items), inputs) is not None}
    return paths.pop() if len(paths) == 1 and not (outer.skips or None in values) else None


def _lists(value: Any, path: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list) and path != "@":
        yield path, value
    elif isinstance(value, dict) and depth:
        for name, inner in value.items():
            yield from _lists(inner, f"{path}.{quoted_name(name)}", depth - 1)
