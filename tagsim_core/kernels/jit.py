"""Compiles the few loops that numpy cannot express.

A kernel checks no bounds and allocates nothing: a plain function beside it sizes its arrays.
Numba's cache notices a change in a kernel's own file only, so a kernel calls none from another.
"""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic
from xxhash import xxh3_64_hexdigest, xxh3_128_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Without its runtime, Numba counts no references, and refuses a kernel that allocates.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compiled on first use and kept on disk. It releases the GIL."""
    return _compiled(function, {"contract"})


def reordering_kernel(function: Function) -> Function:
    """A kernel that may add up its numbers in any order, and so several at once."""
    return _compiled(function, {"contract", "reassoc"})


def _prefetch(_: object, address: Any) -> tuple[object, object]:
    def generate(context: object, builder: Any, signature: object, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        # For reading, into all caches, as data.
        operands = [pointer, *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), operands)

    return numba.void(address), generate


prefetch = cast(Callable[[int], None], intrinsic(_prefetch))
"""In a kernel: start to load the memory at this address. Any address is safe."""


def _compiled(function: Function, fastmath: set[str]) -> Function:
    compiled: Any = numba.njit(function, fastmath=fastmath, **_OPTIONS)
    # Numba raises this where it may write nowhere. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
        compiled._cache._cache_file = _CheckedFiles(compiled._cache._cache_file)
        # The public one would first import the whole compiler, a fifth of a short run's time.
        compiled._cache.load_overload = compiled._cache._load_overload
    return cast(Function, compiled)


class _CheckedFiles:
    """Replaces Numba's cache files, which it runs unchecked, so that damage would crash it.

    Each signature has one file, with a checksum. One that does not match is compiled again.
    """

    def __init__(self, files: Any) -> None:
        self._files = files

    def load(self, key: tuple[object, ...]) -> object:
        with suppress(OSError), open(self._path(key), "rb") as file:  # noqa: PTH123
            checksum, data = file.read(16), file.read()
            if checksum == self._checksum(key, data):
                return pickle.loads(data)
        return None

    def save(self, key: tuple[object, ...], code: object) -> None:
        data = self._files._dump(code)
        # A full disk costs only the next process's time.
        with suppress(OSError), self._files._open_for_write(self._path(key)) as file:
            file.write(self._checksum(key, data) + data)

    def _path(self, key: tuple[object, ...]) -> str:
        signature, processor, _ = key
        variant = xxh3_64_hexdigest(repr((numba.__version__, signature, processor)).encode())
        return str(self._files._data_path(self._files._data_name(int(variant, 16))))

    def _checksum(self, key: tuple[object, ...], data: bytes) -> bytes:
        """It covers the source and the key too, so a stale or misplaced file does not match."""
        files = self._files
        origin = numba.__version__, _OPTIONS, files._index_name, files._source_stamp, key
        return xxh3_128_digest(repr(origin).encode() + data)
