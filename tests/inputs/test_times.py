"""Dates as people and programs write them."""

from datetime import UTC, date, datetime

import numpy as np
import pytest

from tagsim.errors import TagsimError
from tagsim.inputs.batching import BATCH_SIZE
from tagsim.inputs.options import InputOptions
from tagsim.inputs.sent import encode_records
from tagsim_core.library.columns import batches
from tests.inputs.reading import decode, json_lines, read, reasons


def shown(*batches):
    times = np.concatenate([batch.documents.times for batch in batches]).tolist()
    return [None if np.isnan(t) else f"{datetime.fromtimestamp(t, UTC):%F %T}" for t in times]


def column(*values, name="date"):
    return json_lines({"id": n, "tags": ["a"], name: value} for n, value in enumerate(values))


@pytest.mark.parametrize(
    "time",
    [
        "Wed May 13 14:05:09 +0000 2026",
        "Wed, 13 May 2026 10:05:09 EDT",
        "Wed May 13 2026 16:05:09 GMT+0200 (Central European Summer Time)",
        "May 13, 2026 at 2:05:09 PM",
        "13th May 2026 14:05:09",
        "13-May-26 14:05:09",
        "2026/05/13 19:35:09 +05:30",
        "2026-05-13 15:05:09 UTC+1",
        "5/13/2026 2:05:09 pm",
        "13/5/26 14:05:09",
        "13.05.2026 14:05:09",
        20260513140509,
    ],
)
def test_a_time_that_has_one_reading_needs_no_option(time):
    assert shown(decode([{"time": time}])) == ["2026-05-13 14:05:09"]


@pytest.mark.parametrize(
    ("time", "format"),
    [
        *((time, None) for time in (20260501, 202605010000, "20260501", "1.5.2026", "2026/5/1")),
        ("01/05/2026", "day-first"),
        ("2026/05/01", "day-first"),
        ("05/01/2026", "month-first"),
        ("26/05/01", "%y/%m/%d"),
        (1052026, "%d%m%Y"),
        (46143, "serial"),
    ],
)
def test_the_first_of_may(time, format):
    assert shown(decode([{"time": time}], time_format=format)) == ["2026-05-01 00:00:00"]


@pytest.mark.parametrize(
    ("time", "format"),
    [
        *((time, None) for time in ("01/05/2026", "May 13", "14:05", "soon", "31/31/2026")),
        ("13 May 2026 14:05 XYZ", None),
        ("05/13/2026", "day-first"),
        ("13/05/2026", "month-first"),
    ],
)
def test_a_time_in_doubt_is_rejected(time, format):
    assert "--time-format" in reasons(decode([{"time": time}], time_format=format))["@0"]


@pytest.mark.parametrize("format", [None, "serial", "%Y"])
def test_a_sent_time_arrives_as_it_was(format):
    seconds = [20260501, 46143, 2026, 1777636800]
    sent = encode_records(decode([{"time": time} for time in seconds], time_format="epoch"))
    assert decode(sent, time_format=format).documents.times.tolist() == seconds


@pytest.mark.parametrize(
    ("values", "first"),
    [
        (["01/02/2026", "13/02/2026"], "2026-02-01 00:00:00"),
        (["01/02/2026", "01/13/2026"], "2026-01-02 00:00:00"),
        (["01/02/2026"] * (BATCH_SIZE + 1) + ["13/02/2026"], "2026-02-01 00:00:00"),
        (["46143,75", 46144], "2026-05-01 18:00:00"),
        ([2019, "2020"], "2019-01-01 00:00:00"),
        ([46143, 5], "1970-01-01 12:49:03"),
    ],
    ids=["day", "month", "late", "serial", "years", "seconds"],
)
def test_the_column_settles_how_its_dates_are_read(save, values, first):
    times = shown(*read(save("a.jsonl", column(*values))))
    assert times[0] == first and len(times) == len(values) and all(times)


def test_a_number_in_a_plain_record_s_time_stays_an_epoch_time(save):
    assert shown(*read(save("a.jsonl", column(46143, name="time")))) == ["1970-01-01 12:49:03"]
    assert shown(*read(save("a.csv", "tags,time\na,46143\n"))) == ["2026-05-01 00:00:00"]


@pytest.mark.parametrize("later", [["03/04/2026"], ["13/02/2026", "02/13/2026"]])
def test_a_column_that_settles_nothing_asks(save, later):
    with pytest.raises(TagsimError, match="--time-format day-first or month-first"):
        read(save("a.jsonl", column("01/02/2026", *later)))
    assert shown(*read("a.jsonl", time_format="month-first"))[0] == "2026-01-02 00:00:00"


def test_a_bad_time_costs_its_document_only_where_the_field_is_named(save):
    (batch,) = read(save("a.jsonl", column("2026-05-01", "soon", "2026-05-01")))
    assert shown(batch)[1] is None and "a.jsonl:2" in batch.notes[-1]
    assert list(reasons(*read("a.jsonl", time_field="date"))) == ["a.jsonl:2"]


@pytest.mark.parametrize("format", ["dd/mm/yyyy", "%d/%m", "%Q %Y", "%Y %Y"])
def test_an_unusable_format_is_refused(format):
    with pytest.raises(ValueError, match="--time-format"):
        InputOptions(time_format=format)


@pytest.mark.parametrize("last", ["9999-12-31", "9999-12-31T23:59:59Z", "Dec 31, 9999"])
@pytest.mark.parametrize("other", [None, "2026-05-01", "2026-05-01T12:00:00Z", 1777636800])
def test_the_last_date_stays_in_the_future_beside_any_other_and_when_sent(last, other):
    batch = decode([{"id": "a", "time": last}, {"id": "b", "time": other}])
    sent = decode(encode_records(batch))
    far = datetime(5000, 1, 1, tzinfo=UTC).timestamp()
    assert batch.documents.times[0] > far
    assert sent.documents.times[0] > far


@pytest.mark.parametrize("last", ["9999-12-31", date.max, np.datetime64("9999-12-31")])
def test_the_last_date_stays_in_the_future_in_the_library(last):
    (documents,) = batches([["a"]], None, [last], 0)
    assert documents.times[0] > datetime(5000, 1, 1, tzinfo=UTC).timestamp()
