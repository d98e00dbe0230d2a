"""The bytes of a stored value: a header, then MessagePack. Reading them runs no code."""

import struct
from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from tagsim_core.storage.migrations import OLDEST, VERSION, migrated
from tagsim_core.storage.respelling import respelled
from tagsim_core.texts import Texts

MAGIC = b"TAGSIM"
_HEADER = struct.Struct("<6sHQ")

T = TypeVar("T")


class FormatError(ValueError):
    """The bytes are damaged, or are not what tagsim stores."""


class NewerFormat(FormatError):
    """A later release wrote the bytes."""


def encode(value: object, record: type) -> memoryview:
    """Store the fields of `value` that the record names."""
    data = bytearray(_HEADER.size)
    encoder = msgspec.msgpack.Encoder(enc_hook=_flatten)
    encoder.encode_into(_converted(value, record), data, _HEADER.size)
    _HEADER.pack_into(data, 0, MAGIC, VERSION, _checksum(memoryview(data)[_HEADER.size :], VERSION))
    return memoryview(data)


def is_stored(data: bytes | memoryview) -> bool:
    """Whether it starts as a stored value does. Text such as `TAGSIM_K=4` does not."""
    return data[: len(MAGIC)] == MAGIC and data[len(MAGIC) + 1 : len(MAGIC) + 2] == b"\0"


def decode(data: bytes | memoryview, record: type, kind: type[T]) -> T:
    """A `kind` from a record of any released version. Raises `FormatError`."""
    if len(data) < _HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise FormatError("it does not start as tagsim's state does")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > VERSION:
        raise NewerFormat(f"format version {version} is newer than this release's {VERSION}")
    payload = memoryview(data)[_HEADER.size :]
    if version < OLDEST or checksum != _checksum(payload, version):
        raise FormatError("its checksum does not match")
    return loaded(msgspec.msgpack.decode(payload), version, record, kind)


def loaded(plain: Any, version: int, record: type, kind: type[T]) -> T:
    try:
        value: Any = _converted(migrated(plain, record, version), record)
        return _converted(respelled(value) if version == 2 else value, kind)
    except (KeyError, TypeError, ValueError) as error:
        raise FormatError(f"it does not have the expected fields ({error})") from error


def _checksum(payload: memoryview, version: int) -> int:
    """It depends on the version, or one flipped bit would have a value migrated again."""
    return xxh3_64_intdigest(payload, seed=version - 2)


def _converted(value: object, kind: type[T]) -> T:
    return msgspec.convert(value, kind, from_attributes=True, dec_hook=_rebuild)


def _flatten(value: Any) -> object:
    if isinstance(value, csr_array):
        return value.shape, value.data, value.indices, value.indptr
    if isinstance(value, Texts):
        return {"data": value.data, "spans": (value.starts, value.stops)}
    stored = np.ascontiguousarray(value, _narrowest(value))
    return value.dtype.str, stored.dtype.str, value.shape, stored.reshape(-1).view("u1").data


def _narrowest(array: np.ndarray) -> np.dtype:
    """Most stored integers are small, and they are most of the bytes."""
    if array.dtype.kind != "i" or not array.size:
        return array.dtype
    return np.min_scalar_type(min(int(array.min()), -int(array.max()) - 1))


def _rebuild(kind: type, flat: Any) -> Any:
    if isinstance(flat, np.ndarray | csr_array | Texts):
        return flat
    if kind is csr_array:
        shape, *arrays = flat
        return csr_array(tuple(_rebuild(np.ndarray, array) for array in arrays), tuple(shape))
    if kind is Texts:
        return Texts(flat["data"], *(_rebuild(np.ndarray, array) for array in flat["spans"]))
    dtype, stored, shape, data = flat
    if not {np.dtype(dtype).kind, np.dtype(stored).kind} <= set("biuf"):
        raise ValueError("an array holds something other than numbers")
    return np.frombuffer(data, stored).astype(dtype).reshape(shape)
