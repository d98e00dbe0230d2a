"""The bytes of stored state: a header, then MessagePack. Reading it runs no code."""

import struct
from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from tagsim.errors import TagsimError
from tagsim_core.texts import Texts

MAGIC = b"TAGSIM"
VERSION = 2
_HEADER = struct.Struct("<6sHQ")

T = TypeVar("T")


class UnusableState(TagsimError):
    """Stored state is damaged, newer than this release, or made with other options."""


def damaged(cause: object) -> UnusableState:
    return UnusableState(
        f"The stored state is damaged: {cause}. It was left as it is. "
        "Restore a backup, or start afresh under another --state or --name."
    )


def encode(value: object) -> memoryview:
    data = bytearray(_HEADER.size)
    msgspec.msgpack.Encoder(enc_hook=_flatten).encode_into(value, data, _HEADER.size)
    _HEADER.pack_into(data, 0, MAGIC, VERSION, xxh3_64_intdigest(memoryview(data)[_HEADER.size :]))
    return memoryview(data)


def decode(data: bytes | memoryview, kind: type[T]) -> T:
    if len(data) < _HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise damaged("it does not start as tagsim's state does")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > VERSION:
        raise UnusableState(
            f"The stored state has format version {version}, newer than the {VERSION} that this "
            "release reads. It was left as it is. Upgrade tagsim."
        )
    payload = memoryview(data)[_HEADER.size :]
    if version < 1 or checksum != xxh3_64_intdigest(payload):
        raise damaged("its checksum does not match")
    try:
        return msgspec.msgpack.decode(payload, type=kind, dec_hook=_rebuild)
    except msgspec.DecodeError as error:
        raise damaged(error) from error


def _flatten(value: object) -> object:
    if isinstance(value, csr_array):
        return value.shape, value.data, value.indices, value.indptr
    if isinstance(value, Texts):
        return {"data": value.data, "spans": (value.starts, value.stops)}
    if isinstance(value, np.ndarray):
        stored = np.ascontiguousarray(value, _narrowest(value))
        return value.dtype.str, stored.dtype.str, value.shape, stored.reshape(-1).view("u1").data
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"cannot store a {type(value).__name__}")


def _narrowest(array: np.ndarray) -> np.dtype:
    """Most stored integers are small, and they are most of the bytes."""
    if array.dtype.kind != "i" or not array.size:
        return array.dtype
    return np.min_scalar_type(min(int(array.min()), -int(array.max()) - 1))


def _rebuild(kind: type, flat: Any) -> Any:
    if kind is csr_array:
        shape, *arrays = flat
        return csr_array(tuple(_rebuild(np.ndarray, array) for array in arrays), tuple(shape))
    if kind is Texts and isinstance(flat, list):  # As version 1 stored them.
        return Texts.of(flat)
    if kind is Texts:
        return Texts(flat["data"], *(_rebuild(np.ndarray, array) for array in flat["spans"]))
    dtype, stored, shape, data = flat
    if not {np.dtype(dtype).kind, np.dtype(stored).kind} <= set("biuf"):
        raise ValueError("an array holds something other than numbers")
    return np.frombuffer(data, stored).astype(dtype).reshape(shape)
