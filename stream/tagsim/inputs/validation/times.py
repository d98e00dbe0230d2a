"""Times as seconds since the epoch, however they are written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from itertools import repeat
from math import nan
from operator import sub
from typing import Any

import numpy as np

from tagsim.inputs.draft import attempt
from tagsim.inputs.options import DAY_FIRST, EPOCH, MONTH_FIRST, SERIAL
from tagsim.inputs.reasons import quoted, unexpected
from tagsim.inputs.validation.cells import says_nothing
from tagsim_core.arrays import Floats
from tagsim_core.epochs import epoch_number, in_seconds

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_SERIAL_ZERO = datetime(1899, 12, 30)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d*)?")

_LONGEST = 100
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(?:\d\d){1,2}(?!\d)")
_MINUTES = re.compile(r"((?:^|[\sT])\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
# As in `GMT+0100 (Central European Time)`. dateutil would take `GMT+1` for an hour behind.
_ZONE_NAMES = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\s*[(\[].*[)\]]$")
_ZONES_AT = {
    -8: "PST",
    -7: "PDT MST",
    -6: "MDT CST",
    -5: "CDT EST",
    -4: "EDT",
    1: "BST CET",
    2: "CEST EET",
    3: "EEST MSK",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
}
_ZONE_HOURS = {zone: hours for hours, zones in _ZONES_AT.items() for zone in zones.split()}


class DateOrderUnknown(ValueError):
    def __init__(self, problem: str, is_mixed: bool = False) -> None:
        self.is_mixed = is_mixed
        """Whether there are dates of both orders, so that no further ones can settle it."""
        super().__init__(
            f"{problem}: pass --time-format {DAY_FIRST} or {MONTH_FIRST}, or --time-field none"
        )


def epoch_seconds(values: list[Any], faults: dict[int, str], format: str | None = None) -> Floats:
    """NaN where there is no time. A number's size tells its unit, from seconds to nanoseconds."""
    if values.count(None) == len(values):
        return np.full(len(values), nan)
    if not format and (seconds := _uniform(values)) is not None:
        return seconds
    read = partial(_formatted, format) if format else _number
    numbers = np.array(attempt(read, values, faults, nan), np.float64)
    return in_seconds(numbers)


def written_time(seconds: float) -> float | str:
    """What reads as this time under every format. A small number might pass for a date."""
    if 0 <= seconds < 1e8:
        return (_EPOCH + timedelta(seconds=seconds)).isoformat()
    return epoch_number(seconds)


def column_format(values: Sequence[Any]) -> str | None:
    """The format that a column shows, if it needs one. Raises `DateOrderUnknown`.

    It is empty for dates such as 01/01/2026, which need none and settle nothing.
    """
    values = [value for value in values if value is not None and value != ""]
    numbers = [n for n in map(_as_number, values) if type(n) in (int, float)]
    if numbers and all(20_000 <= number < 80_000 for number in numbers):
        return SERIAL  # From 1954 to 2119.
    if numbers and all(number in range(1600, 2100) for number in numbers):
        return "%Y"
    dates = list(filter(None, (_DAY_AND_MONTH.search(v) for v in values if type(v) is str)))
    orders = set(map(_order, dates)) - {None}
    if len(orders) > 1:
        raise DateOrderUnknown("some dates start with the day and others with the month", True)
    if not orders and (doubtful := [d[0] for d in dates if int(d[1]) != int(d[3])]):
        raise DateOrderUnknown(f"{quoted(doubtful[0])} may start with the day or the month")
    return orders.pop() if orders else "" if dates else None


def _order(date: re.Match[str]) -> str | None:
    """The order that one date shows. With dots, the day comes first wherever it can."""
    first, mark, second = int(date[1]), date[2], int(date[3])
    if first <= 12 < second <= 31:
        return MONTH_FIRST
    return DAY_FIRST if second <= 12 and first <= 31 and (first > 12 or mark == ".") else None


def _uniform(values: list[Any]) -> Floats | None:
    """A shortcut for a column of only ISO 8601 times, or only numbers that can be no dates."""
    types = set(map(type, values))
    # Subtracting raises `TypeError` if only some times have a zone.
    with suppress(ValueError, OverflowError, TypeError):
        if types <= {int, float} or (types == {str} and all(map(str.isdecimal, values))):
            numbers = np.array(list(map(float, values)))
            if ((numbers >= 1e8) & (numbers < 1e20) & ~_may_be_date(numbers)).all():
                return in_seconds(numbers)
        elif types == {str} and {text[4:5] for text in values} == {"-"}:
            times = list(map(datetime.fromisoformat, values))
            since = map(sub, times, repeat(_EPOCH_UTC if times[0].tzinfo else _EPOCH))
            return np.fromiter(map(timedelta.total_seconds, since), float, len(times))
    return None


def _seconds(time: datetime) -> float:
    return (time - (_EPOCH_UTC if time.tzinfo else _EPOCH)).total_seconds()


def _may_be_date(number: Any) -> Any:
    """As epoch times, 20260501 and 20260501120000 would be in 1970 and 2612. Takes arrays too."""
    return (abs(number - 2e7) < 1e6) | (abs(number - 2e11) < 1e10) | (abs(number - 2e13) < 1e12)


def _as_number(value: Any) -> Any:
    if type(value) is str and _NUMBER.fullmatch(text := value.strip()):
        return float(text.replace(",", "."))
    return value


def _formatted(format: str, value: Any) -> Any:
    """A value that is not in the format is read as usual, so that sent records always are."""
    number = _as_number(value)
    is_number = type(number) in (int, float) and abs(number) < 1e20
    if is_number and format == EPOCH:
        return number
    if is_number and format == SERIAL and 0 <= number < 1e6:
        return _number(_SERIAL_ZERO + timedelta(seconds=round(number * 86_400)))
    if "%" in format and (is_number or type(value) is str):
        with suppress(ValueError):
            return _number(datetime.strptime(_padded(value, format), format))
    return _number(value, format if format in (DAY_FIRST, MONTH_FIRST) else None)


def _padded(value: object, pattern: str) -> str:
    """As a number, 01052026 has lost its zero."""
    text = str(value).strip().removesuffix(".0")
    return text.zfill(len(_EPOCH.strftime(pattern))) if text.isdigit() else text


def _number(value: Any, order: str | None = None) -> Any:
    if type(value) is str:
        value = _parsed(value.strip(), order)
    if type(value) in (int, float) and -1e20 < value < 1e20:
        if _may_be_date(value) and value % 1 == 0:
            digits = str(int(value))
            with suppress(ValueError):
                return _number(datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}"))
        return value
    if isinstance(value, datetime):
        return epoch_number(_seconds(value))
    if isinstance(value, date):
        return _number(datetime(value.year, value.month, value.day))
    if value is None:
        return nan
    error = unexpected("a date or an epoch time", value)
    raise ValueError(f"{error}; --time-format says how to read it, --time-field none ignores it")


def _parsed(text: str, order: str | None) -> object:
    """A number or a time, or else the text itself."""
    # Eight digits are a date in ISO 8601.
    if text[4:5] != "-" and len(text) != 8 and _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    try:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        if _NUMBER.fullmatch(text):
            return _as_number(text)
    if says_nothing(text) or text.startswith("0000-00-00"):  # MySQL has that for none.
        return None
    # dateutil takes 50 µs, so it is asked once for each hour.
    minutes = _MINUTES.search(text)
    hour = len(text) <= _LONGEST and _spelled_out(_MINUTES.sub(r"\1:00", text, count=1), order)
    if hour and minutes:
        return hour + timedelta(minutes=int(minutes[2]), seconds=float(minutes[3] or 0))
    return hour or text


@lru_cache(2**16)
def _spelled_out(text: str, order: str | None) -> datetime | None:
    from dateutil.parser import parse

    if date := _DAY_AND_MONTH.search(text):
        order = order or _order(date)
        if not order and int(date[1]) != int(date[3]) and max(int(date[1]), int(date[3])) <= 12:
            raise DateOrderUnknown(f"{quoted(date[0])} may start with the day or the month")
    day_first = bool(date) and order == DAY_FIRST
    try:
        time = parse(
            _ZONE_NAMES.sub("", text), default=datetime.min, dayfirst=day_first, tzinfos=_offset
        )
        time.utcoffset()  # An offset of a day or more fails only here.
    except (ValueError, ArithmeticError, LookupError):
        return None
    # dateutil fills in a missing year, and swaps the day and the month if they do not fit.
    fits = not date or time.day == int(date[1] if day_first else date[3])
    return time if fits and time.year > 1000 else None


def _offset(zone: str | None, seconds: int | None) -> int:
    """Raises for an unknown zone, which dateutil would ignore."""
    return 3600 * _ZONE_HOURS[zone] if zone and seconds is None else seconds or 0
