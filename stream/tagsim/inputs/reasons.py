"""Words for what was found in place of a usable value."""

from tagsim.terminal import printable

_KINDS = {dict: "an object", list: "a list", bool: "true or false", type(None): "null"}


def quoted(text: str) -> str:
    return "'" + printable(text[:40]) + ("…'" if len(text) > 40 else "'")


def unexpected(expected: str, value: object) -> ValueError:
    """A value that is itself an error comes from a path that failed, and speaks for itself."""
    if isinstance(value, ValueError):
        return value
    if isinstance(value, str):
        found = quoted(value)
    elif type(value) is float:
        found = repr(value)
    elif type(value) is int:
        found = "a number"
    else:
        found = _KINDS.get(type(value), type(value).__name__)
    return ValueError(f"expected {expected}, got {found}")
