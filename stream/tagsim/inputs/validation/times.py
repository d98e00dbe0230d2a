"""Times as seconds since the epoch."""

import re
from datetime import UTC, date, datetime
from math import nan
from typing import Any

import numpy as np

from tagsim.inputs.draft import attempt
from tagsim.inputs.reasons import unexpected
from tagsim_core.arrays import Floats
from tagsim_core.epochs import in_seconds

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
# Eight digits are a date in ISO 8601.
_NUMBER = re.compile(r"(?!\d{8}$)-?\d+(?:\.\d*)?")


def epoch_seconds(values: list[Any], faults: dict[int, str]) -> Floats:
    """NaN where there is no time. A number's size tells its unit, from seconds to nanoseconds."""
    if values.count(None) == len(values):
        return np.full(len(values), nan)
    numbers = np.array(attempt(_number, values, faults, nan), np.float64)
    return in_seconds(numbers)


def epoch_number(seconds: float) -> float:
    """The number that reads as this time. The seconds of 9999-12-31 would pass for milliseconds."""
    return seconds if seconds < 1e11 else seconds * 1e3


def _number(value: Any) -> Any:
    if type(value) is str:
        value = _parsed(value)
    if type(value) in (int, float) and -1e20 < value < 1e20:
        return value
    if isinstance(value, datetime):
        return epoch_number((value - (_EPOCH_UTC if value.tzinfo else _EPOCH)).total_seconds())
    if isinstance(value, date):
        return _number(datetime(value.year, value.month, value.day))
    if value is None:
        return nan
    error = unexpected("an ISO 8601 or epoch time", value)
    raise ValueError(f"{error}; --time-field none ignores times")


def _parsed(text: str) -> object:
    text = text.strip()
    if text[4:5] != "-" and _NUMBER.fullmatch(text):
        return float(text)
    try:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return text or None
