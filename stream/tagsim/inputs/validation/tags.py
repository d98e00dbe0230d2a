"""The tags in a value, whether it is a list or a text."""

from itertools import pairwise
from typing import Any, TypeAlias

from tagsim.inputs.reasons import unexpected
from tagsim.inputs.validation.cells import split_cell
from tagsim_core.tagsets import TagSets

Tags: TypeAlias = tuple[str, ...]
"""Only checked tags are ever a tuple. Lists are as they were decoded."""

_NAMES = ("name", "tag", "display_name", "label", "term", "keyword", "text", "title")
"""Where a tag that is an object keeps its text."""


class Several(list[Any]):
    """The values of several fields, each of which holds tags."""

    @classmethod
    def of(cls, values: tuple[Any, ...]) -> Any:
        present = [value for value in values if value is not None]
        return cls(present) if len(present) > 1 else present[0] if present else None


def tags_in(separator: str | None, value: Any) -> Tags:
    if type(value) is tuple:
        return value
    if type(value) is list:
        return _checked(value)
    if type(value) is str:
        tags = split_cell(value, separator)
        return tags if type(tags) is tuple else _checked(list(tags))
    if value is None:
        return ()
    if type(value) is Several:
        return tuple([tag for part in value for tag in tags_in(separator, part)])
    return _checked([value])


def listed(sets: TagSets) -> list[Tags]:
    tags = tuple(map(list(sets.spellings).__getitem__, sets.entries.tolist()))
    return [tags[start:stop] for start, stop in pairwise(sets.bounds.tolist())]


def _checked(values: list[Any]) -> Tags:
    try:
        "".join(values)  # The quickest proof that all are strings.
    except TypeError:
        return tuple(_tag(value) for value in map(_named, values) if value is not None)
    return tuple(values)


def _named(value: object) -> object:
    """The text of a tag that is an object."""
    if type(value) is dict:
        for name in _NAMES:
            if type(value.get(name)) is str:
                return value[name]
        if any(value.get(name, ...) is None for name in _NAMES):
            return None
    return value


def _tag(value: object) -> str:
    if type(value) not in (str, int):
        error = unexpected("a string as a tag", value)
        if isinstance(value, dict):
            raise ValueError(f"{error}; try a path such as --tags-field 'tags[].code'")
        raise error
    return str(value)
