"""How large a record may be. Real corpora reach 357 tags a document and 65 characters a tag."""

from itertools import accumulate

MAX_RECORD_BYTES = 4 * 2**20
MAX_DEPTH = 256
"""Far below Python's recursion limit, so that the verdict never depends on the caller's stack."""
MAX_TAGS = 10_000
MAX_TAG_LENGTH = 500
MAX_ID_LENGTH = 4096
MAX_KEPT_BYTES = 4096
"""The JSON of a document's kept fields. Longer values are cut."""
MAX_BODY_RECORDS = 500_000
"""In one HTTP body, including the items of pages. Each takes memory, however short it is."""

TOO_LARGE = f"the record is larger than {MAX_RECORD_BYTES // 2**20} MiB"
TOO_DEEP = f"the record is nested more than {MAX_DEPTH} deep"

_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_OTHER_BYTES = bytes(set(range(256)) - set(b'"[{]}'))
_SURELY_FITS = 2 * MAX_DEPTH


class TooManyRecords(Exception):
    def __init__(self) -> None:
        super().__init__(f"a body may hold {MAX_BODY_RECORDS:,} records at most")


def excess(json: bytes) -> str | None:
    """The limit that a record's JSON passes, if any."""
    if len(json) <= _SURELY_FITS:
        return None
    if len(json) > MAX_RECORD_BYTES:
        return TOO_LARGE
    if json.count(b"[") + json.count(b"{") <= MAX_DEPTH:
        return None
    marks = json.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _OTHER_BYTES)
    brackets = b"".join(marks.split(b'"')[::2])
    depth = max(accumulate(map(_STEPS.__getitem__, brackets)), default=0)
    return TOO_DEEP if depth > MAX_DEPTH else None
