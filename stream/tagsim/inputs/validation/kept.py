"""A document's kept fields, as one JSON object of limited size."""

import re

import msgspec
import numpy as np

from tagsim.inputs.limits import MAX_KEPT_BYTES
from tagsim_core.texts import Texts

_encode = msgspec.json.Encoder(enc_hook=str).encode
_encode_usual = msgspec.json.Encoder(
    enc_hook=lambda value: None if isinstance(value, ValueError) else str(value)
).encode_lines
_EMPTY_VALUE = re.compile(rb':(?:null|"")')
_CUT = "…"


def kept_jsons(rows: list[object]) -> Texts:
    """The `kept_json` of each. Most rows need no more than encoding, which is done for all."""
    jsons = Texts.split(_encode_usual(rows), b"\n")
    unusual = np.frombuffer(jsons.data, np.uint8)[jsons.starts] != ord("{")
    unusual |= (jsons.lengths > MAX_KEPT_BYTES) | (jsons.lengths == len("{}"))
    empties = [match.start() for match in _EMPTY_VALUE.finditer(jsons.data)]
    unusual[np.searchsorted(jsons.stops, empties)] = True
    places = np.flatnonzero(unusual)
    return jsons.replaced(places, Texts.of([kept_json(rows[at]) for at in places.tolist()]))


def kept_json(fields: object) -> str:
    """Empty if no field has a value. A document never depends on these, so this never raises.

    >>> kept_json({"title": "Rye", "link": None, "votes": 0})
    '{"title":"Rye","votes":0}'
    """
    if type(fields) is not dict:
        return ""
    values = {
        name: value
        for name, value in fields.items()
        if value is not None and value != "" and not isinstance(value, ValueError)
    }
    json = _encode(values) if values else b""
    return (json if len(json) <= MAX_KEPT_BYTES else _encode(_shortened(values))).decode()


def _shortened(values: dict[str, object]) -> dict[str, object]:
    """Short values stay whole, and the long ones share the space that is left."""
    space, fitted = MAX_KEPT_BYTES, {}
    for done, name in enumerate(sorted(values, key=lambda name: len(_encode(values[name])))):
        share = space // (len(values) - done) - len(_encode(name)) - len("{:}")
        if share >= len(_encode(_CUT)):
            fitted[name] = _cut(values[name], share)
            space -= len(_encode({name: fitted[name]}))
    return {name: fitted[name] for name in values if name in fitted}


def _cut(value: object, size: int) -> object:
    """A list or an object that is too long becomes the start of its JSON, as a text."""
    if len(json := _encode(value)) <= size:
        return value
    text = (value if isinstance(value, str) else json.decode())[:size]
    while (length := len(_encode(text + _CUT))) > size:
        text = text[: len(text) * size // length]
    return text + _CUT
