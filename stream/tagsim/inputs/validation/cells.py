"""Several tags written as one text: `a, b`, `a|b`, `<a><b>`, `{a,b}`, `["a", "b"]`."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tagsim.inputs.options import UNSPLIT
from tagsim.inputs.reasons import quoted

_MARKS = ",|;\t\n，、"
_MARK = re.compile(f"[{_MARKS}]")
_SPACE = re.compile(r"\s")
_NOTHING = {
    *("", "none", "n/a", "#n/a", "n.a.", "na", "nan", "null", "nil", "undefined", "empty"),
    *("untagged", "no tag", "no tags", "no keywords", "no keywords available", "no genres listed"),
    *("not available", "not specified", "character(0", "-", "--", "---", "–", "—", "?"),
}
_ALSO_TAGS = {"na", "nan", "null", "nil", "undefined", "empty"}

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_PYTHON_ITEM = re.compile(rf"{_STRING}|None")
# NumPy prints no commas, and to `literal_eval` adjacent strings would be one.
_PYTHON_LIST = re.compile(rf"(?:\[|c?\(|\{{(?='))(?:\s*+(?:{_STRING}|None)\s*+,?)*+\s*+[])}}]")
_BARE_LIST = re.compile(r"\[[^][]*+\]")
_BROKEN_LIST = re.compile(r"""[\[{]\s*+["'{]""")
_POSTGRES_ITEM = re.compile(r'\s*+(?:"((?:[^"\\]|\\.)*+)"\s*+|([^",{}]++))')
_POSTGRES_ARRAY = re.compile(rf"\{{(?:{_POSTGRES_ITEM.pattern}(?:,|(?=\}})))*+\}}")
_ANGLES = re.compile(r">[\s,]*+<")
_HASHTAGS = re.compile(r"(?:#[^\s#,|;]++\s*+){2,}+")


def split_cell(text: str, separator: str | None) -> Sequence[Any]:
    """The tags in a text: a tuple of strings, or a list of whatever it spelled in JSON.

    Without a separator, the text itself must leave no doubt.
    """
    text = text.strip()
    if separator == UNSPLIT:
        # Where each cell is one tag, a programmer's word is more likely a real one.
        return () if says_nothing(text) and text not in _ALSO_TAGS else (text,)
    if says_nothing(text):
        return ()
    if text.startswith(_OPENERS) and (tags := _self_delimited(text)) is not None:
        return tags
    separator = separator or _only_separator(text)
    parts = text.split() if separator == " " else text.split(separator)
    if separator == "," and "\\," in text:  # WooCommerce escapes a comma inside a tag.
        parts = [part.replace("\\,", ",") for part in re.split(r"(?<!\\),", text)]
    return _trimmed(map(_unquoted, parts) if '"' in text else parts)


def split_simple_cells(values: list[Any], separator: str | None) -> list[Any]:
    """A shortcut for a column: tags for the texts that only need splitting, the rest as it is."""
    if not separator or separator not in _MARKS:
        return values
    return [
        tuple(filter(None, map(str.strip, v.split(separator))))
        if type(v) is str
        and (separator in v or not says_nothing(v.strip()))
        and '"' not in v
        and "\\" not in v
        and not v.lstrip().startswith(_OPENERS)
        else v
        for v in values
    ]


def says_nothing(text: str) -> bool:
    """Whether a trimmed cell is empty, or a placeholder such as `[none]` or `N/A`."""
    return text.lower().strip("[]()") in _NOTHING or text == "<NA>"


def _unquoted(tag: str) -> str:
    tag = tag.strip()
    return tag[1:-1] if len(tag) > 1 and tag[0] == tag[-1] == '"' else tag


def common_separator(cells: Iterable[str], usual: str | None = None) -> str | None:
    """What separates the tags in a column. Raises `ValueError` if that is in doubt.

    `usual` is what the file's program writes. It holds unless the cells have only other marks.
    """
    texts = [t for t in map(str.strip, cells) if not (says_nothing(t) or _is_self_delimited(t))]
    counts = Counter(mark for text in texts for mark in set(_MARK.findall(text)))
    if usual and (usual in counts or not counts):
        return usual
    (best, most), (rival, fewer) = [*counts.most_common(2), (None, 0), (None, 0)][:2]
    spaced = [text for text in texts if _SPACE.search(text) and not _MARK.search(text)]
    if len(spaced) > 3 * most:
        raise _spaces_in_doubt(spaced[0])
    if best and rival and 2 * fewer > most:
        raise _marks_in_doubt({best, rival})
    return best


def holds_list(text: str) -> bool:
    """Whether a cell looks like a list rather than one tag."""
    return bool(_MARK.search(text)) or _is_self_delimited(text.strip())


_OPENERS = (*"[({<|#", "c(")


def _is_self_delimited(text: str) -> bool:
    try:
        return text.startswith(_OPENERS) and _self_delimited(text) is not None
    except ValueError:
        return True


def _self_delimited(text: str) -> Sequence[Any] | None:
    """The items of a list that shows its own syntax. None for any other text."""
    match text[0] + text[-1]:
        case "[]" if (items := _json_list(text)) is not None:
            return items
        case "[]" | "()" | "{}" | "c)" if _PYTHON_LIST.fullmatch(text):
            return tuple(_python(item) for item in _PYTHON_ITEM.findall(text) if item != "None")
        case "{}" if _POSTGRES_ARRAY.fullmatch(text):
            return _trimmed(
                re.sub(r"\\(.)", r"\1", string) if string else bare
                for string, bare in _POSTGRES_ITEM.findall(text)
                if bare != "NULL"
            )
        case "<>" if len(tags := _ANGLES.split(text[1:-1])) > 1 or "<" not in text[1:]:
            return _trimmed(tags)
        case "||":
            return _trimmed(text.split("|"))
    if text[0] == "#" and _HASHTAGS.fullmatch(text):
        return tuple(text.replace("#", " ").split())
    if _BROKEN_LIST.match(text):
        raise ValueError(f"the list of tags is malformed: {quoted(text)}")
    return _trimmed(text[1:-1].split(",")) if _BARE_LIST.fullmatch(text) else None


def _json_list(text: str) -> list[Any] | None:
    try:
        items: list[Any] = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
    return items


def _python(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            # Encoding refuses the lone surrogate that an escape can spell.
            return str(ast.literal_eval(literal)).encode().decode()
    except (SyntaxError, ValueError):
        raise ValueError(f"a tag has a bad escape: {quoted(literal[1:-1])}") from None


def _trimmed(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, parts)))


def _only_separator(text: str) -> str:
    marks: set[str] = set(_MARK.findall(text))
    if len(marks) > 1:
        raise _marks_in_doubt(marks)
    if not marks and _SPACE.search(text):
        raise _spaces_in_doubt(text)
    return marks.pop() if marks else ","


def _spaces_in_doubt(text: str) -> ValueError:
    return ValueError(
        f"{quoted(text)} may be one tag or several: "
        "pass --tag-separator space, or --tag-separator comma to keep spaces inside tags"
    )


def _marks_in_doubt(marks: set[str]) -> ValueError:
    choices = " or ".join(map(quoted, sorted(marks)))
    return ValueError(f"{choices} may separate the tags: pass --tag-separator")
