"""A document's kept fields, as one JSON object of limited size."""

import msgspec

from tagsim.inputs.limits import MAX_KEPT_BYTES

_encode = msgspec.json.Encoder(enc_hook=str).encode
_CUT = "…"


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
