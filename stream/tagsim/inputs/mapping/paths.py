"""JMESPath expressions, evaluated for a whole column of values at once.

The library parses every expression. Its interpreter takes microseconds a value, so the common
kinds of node run here as one comprehension each, and only other expressions are left to it.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import chain, islice, takewhile
from typing import Any, TypeAlias

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature

from tagsim.errors import TagsimError
from tagsim.inputs.limits import excess

Column: TypeAlias = list[Any]
Path: TypeAlias = Callable[[Column], Column]

_BARE_NAMES = re.compile(r"(?!@$|@\.)[\w$@][\w$@ :.-]*")
# In these nodes, the later children read what the first one found.
_CHAINS = (
    "subexpression",
    "index_expression",
    "pipe",
    "projection",
    "filter_projection",
    "value_projection",
)


class _Uncommon(Exception):
    """The expression needs the library's interpreter."""


def compile_path(expression: str) -> Path:
    """A value on which the expression fails gives a `ValueError` in the result."""
    parsed = _parse(expression)
    try:
        return _compile(parsed.parsed)
    except _Uncommon:
        return lambda values: list(map(partial(_interpret, parsed), values))


def last_name(expression: str) -> str | None:
    """The name of the field at which a simple path ends."""
    node = _parse(expression).parsed
    while node["type"] == "subexpression":
        node = node["children"][-1]
    return node["value"] if node["type"] == "field" else None


@cache
def leading_paths(expression: str) -> list[tuple[str, ...]]:
    """The chains of field names with which an expression starts to read a value.

    >>> leading_paths("from_json(after.meta).tags || topics[].name")
    [('after', 'meta'), ('topics',)]
    """
    return _leading(_parse(expression).parsed)


def _leading(node: Any) -> list[tuple[str, ...]]:
    children = [child for child in node["children"] if isinstance(child, dict)]
    if node["type"] == "field":
        return [(node["value"],)]
    if node["type"] == "subexpression":
        steps = list(takewhile(lambda child: child["type"] == "field", children))
        if steps:
            return [tuple(step["value"] for step in steps)]
    if node["type"] in _CHAINS:
        children = children[:1]
    if node["type"] == "expref":
        return []
    return [names for child in children for names in _leading(child)]


def has_path(expression: str, record: Any, value: Any) -> bool:
    """Whether a record has the fields that an expression names, even if they are empty.

    `value` is what the expression gave for it.

    >>> has_path("a.b", {"a": {"b": None}}, None), has_path("a[].c", {"a": [{"b": 1}]}, [])
    (True, False)
    """
    if value is not None and type(value) is not bool and value != []:
        return True
    for names in leading_paths(expression):
        inner = record
        for name in names:
            inner = inner.get(name, ...) if type(inner) is dict else None if inner is None else ...
        if inner is not ... and (type(value) is bool or not inner):
            return True
    return not leading_paths(expression)


def quoted_name(name: str) -> str:
    """The expression for a field of this name."""
    return name if name.isidentifier() and name.isascii() else msgspec.json.encode(name).decode()


def truths(values: Column) -> list[bool]:
    """In JMESPath, zero is true."""
    return [
        value is not None and value is not False and (bool(value) or value == 0) for value in values
    ]


def _parse(expression: str) -> Any:
    try:
        return jmespath.compile(expression)
    except JMESPathError as error:
        if not _BARE_NAMES.fullmatch(expression):
            hint = "a name with odd characters goes in double quotes"
            raise TagsimError(f"{expression} is not a JMESPath expression; {hint}") from error
    # JMESPath wants quotes around names such as `post-id` and `Schlagwörter`. Users need not.
    return jmespath.compile(".".join(f'"{name}"' for name in expression.split(".")))


def _from_json(value: Any) -> Any:
    """The value that a text spells. Other values pass, and a text that is not JSON gives null."""
    if not isinstance(value, str):
        return value
    try:
        return None if excess(value.encode()) else msgspec.json.decode(value)
    except (ValueError, RecursionError):
        return None


class _Functions(Functions):
    @signature({"types": []})
    def _func_from_json(self, value: Any) -> Any:
        return _from_json(value)

    @signature({"types": ["array-string"]})
    def _func_without_hashes(self, tags: list[str]) -> list[str]:
        return [tag.removeprefix("#") for tag in tags]


_OPTIONS = jmespath.Options(custom_functions=_Functions())


def _interpret(parsed: Any, value: Any) -> Any:
    try:
        return parsed.search(value, _OPTIONS)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        return ValueError(f"{parsed.expression} failed: {error}")


def _compile(node: Any) -> Path:
    parts = [_compile(child) for child in node["children"] if isinstance(child, dict)]
    match node["type"], node.get("value"), node["children"]:
        case "field", name, _:
            return lambda values: [v.get(name) if type(v) is dict else None for v in values]
        case "identity" | "current", _, _:
            return lambda values: values
        case "literal", constant, _:
            return lambda values: [constant] * len(values)
        case "subexpression" | "pipe", _, _:
            return partial(_in_turn, parts)
        case "flatten", _, _:
            return lambda values: [_flat(v) if type(v) is list else None for v in parts[0](values)]
        case "projection", _, _:
            return partial(_project, parts[0], parts[1])
        case "or_expression", _, _:
            return partial(_unless, True, parts[0], parts[1])
        case "and_expression", _, _:
            return partial(_unless, False, parts[0], parts[1])
        case "not_expression", _, _:
            return lambda values: [not truth for truth in truths(parts[0](values))]
        case "comparator", "eq", [_, {"type": "literal", "value": str(text)}]:
            return lambda values: [v == text for v in parts[0](values)]
        case "function_expression", "from_json", [_]:
            return lambda values: list(map(_from_json, parts[0](values)))
    raise _Uncommon


def _in_turn(steps: list[Path], values: Column) -> Column:
    for step in steps:
        values = step(values)
    return values


def _flat(items: Column) -> Column:
    if list not in map(type, items):
        return items
    return list(chain.from_iterable(item if type(item) is list else [item] for item in items))


def _project(lists: Path, each: Path, values: Column) -> Column:
    groups = [group if type(group) is list else None for group in lists(values)]
    results = iter(each(list(chain.from_iterable(filter(None, groups)))))
    return [
        group and [item for item in islice(results, len(group)) if item is not None]
        for group in groups
    ]


def _unless(decisive: bool, left: Path, right: Path, values: Column) -> Column:
    """`left` where its truth is `decisive`, and `right` elsewhere."""
    results = list(left(values))
    rows = [row for row, truth in enumerate(truths(results)) if truth is not decisive]
    for row, result in zip(rows, right([values[row] for row in rows]), strict=True):
        results[row] = result
    return results
